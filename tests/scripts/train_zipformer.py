"""Trains the published zipformer package's model, and decodes. Beside k2 it is a transducer as well as a CTC model."""

import importlib.util

import torch
from recipe_parts import DEVICE, TOKENS, main, padded, text
from torchaudio.compliance import kaldi
from zipformer.decode import search
from zipformer.modules.model import AsrModel
from zipformer.modules.optim import ScaledAdam

HAS_K2 = importlib.util.find_spec("k2") is not None
TINY = {
    "downsampling_factor": "1,2",
    "num_encoder_layers": "1,1",
    "encoder_dim": "64,96",
    "encoder_unmasked_dim": "48,48",
    "feedforward_dim": "128,192",
    "num_heads": "2,2",
    "cnn_module_kernel": "15,7",
    "query_head_dim": "16",
    "value_head_dim": "8",
    "pos_dim": 24,
    "decoder_dim": 32,
    "joiner_dim": 32,
}
# The size that icefall trains by default: 64 million parameters.
FULL_SIZE = {
    "downsampling_factor": "1,2,4,8,4,2",
    "num_encoder_layers": "2,2,3,4,3,2",
    "encoder_dim": "192,256,384,512,384,256",
    "encoder_unmasked_dim": "192,192,256,256,256,192",
    "feedforward_dim": "512,768,1024,1536,1024,768",
    "num_heads": "4,4,4,8,4,4",
    "cnn_module_kernel": "31,31,15,15,15,31",
    "query_head_dim": "32",
    "value_head_dim": "12",
    "pos_dim": 48,
}


def build(sizes=TINY):
    model = AsrModel(
        **sizes,
        pos_head_dim="4",
        chunk_size="-1",
        left_context_frames="-1",
        vocab_size=len(TOKENS),
        use_ctc=True,
        use_transducer=HAS_K2,
    ).to(DEVICE)
    for name, module in model.named_modules():  # as its own train.py does
        if hasattr(module, "batch_count"):
            module.batch_count = 0.0
        if hasattr(module, "name"):
            module.name = name
    return model, ScaledAdam(model.named_parameters(), lr=0.005, clipping_scale=2.0)


def features(waves, lengths):
    banks = [kaldi.fbank(samples[None, :length].cpu(), num_mel_bins=80) for samples, length in zip(waves, lengths)]
    return padded(banks, -23.0), torch.tensor([len(bank) for bank in banks], device=DEVICE)


def loss_of(model, waves, lengths, tokens):
    simple, pruned, ctc = model(*features(waves, lengths), tokens, lm_scale=0.25)[:3]
    if not HAS_K2:
        return ctc
    return 0.5 * simple + pruned + 0.2 * ctc


def decode(model, waves, lengths):
    encoded, frames = model.forward_encoder(*features(waves, lengths))
    found = search.ctc_greedy_search(model.ctc_output(encoded), frames)
    if HAS_K2:
        found += search.modified_beam_search(model, encoded, frames)
    return [text(tokens) for tokens in found]


if __name__ == "__main__":
    main(build, loss_of, decode, lambda: build(FULL_SIZE))
