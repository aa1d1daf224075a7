"""Trains a tiny conformer of NeMo's with CTC, with its dither, SpecAugment and dropout, and decodes."""

import torch
from nemo.collections.asr.models import EncDecCTCModel
from omegaconf import OmegaConf
from recipe_parts import DEVICE, TOKENS, main, padded

MODULES = "nemo.collections.asr.modules"
LABELS = list(TOKENS[1:])  # NeMo's blank comes after them
CONFIG = {
    "labels": LABELS,
    "preprocessor": {"_target_": f"{MODULES}.AudioToMelSpectrogramPreprocessor", "features": 80, "n_fft": 512},
    "spec_augment": {"_target_": f"{MODULES}.SpectrogramAugmentation", "freq_masks": 2, "time_masks": 2},
    "encoder": {"_target_": f"{MODULES}.ConformerEncoder", "feat_in": 80, "n_layers": 2, "d_model": 32, "n_heads": 2},
    "decoder": {
        "_target_": f"{MODULES}.ConvASRDecoder",
        "feat_in": 32,
        "num_classes": len(LABELS),
        "vocabulary": LABELS,
    },
}


def build():
    model = EncDecCTCModel(OmegaConf.create(CONFIG)).to(DEVICE)
    return model, torch.optim.AdamW(model.parameters(), lr=1e-4)


def loss_of(model, waves, lengths, tokens):
    log_probs, frames, _ = model(input_signal=waves, input_signal_length=lengths)
    counts = torch.tensor([len(row) for row in tokens], device=DEVICE)
    return model.loss(log_probs=log_probs, targets=padded(tokens, 1) - 1, input_lengths=frames, target_lengths=counts)


def decode(model, waves, lengths):
    log_probs, frames, _ = model(input_signal=waves, input_signal_length=lengths)
    return [hypothesis.text for hypothesis in model.decoding.ctc_decoder_predictions_tensor(log_probs, frames)]


if __name__ == "__main__":
    main(build, loss_of, decode)
