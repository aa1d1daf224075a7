"""The other encoders, predictors and decoders that recipes use, with seeded weights."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from harness.common.errors import NotRun
from harness.common.reference.losses import IGNORED
from harness.instack.pipeline.conformer import Conformer
from harness.instack.pipeline.corpus import BLANK, VOCABULARY, short
from harness.instack.pipeline.losses import smoothed_loss
from harness.instack.pipeline.model import WIDTH, seeded, trained_model
from harness.instack.pipeline.padding import padding_mask
from harness.instack.pipeline.place import Place
from harness.instack.pipeline.training import gradients

CHUNK = 8
HIDDEN = 16


def _backpropagate(on: Place, output: Tensor) -> None:
    """Along a fixed direction in which every element counts."""
    direction = np.random.RandomState(0).uniform(-1, 1, tuple(output.shape)).astype(np.float32)
    (output.to(on.dtype) * on.tensor(direction)).sum().backward()


def streaming(on: Place, features: np.ndarray, num_frames: np.ndarray) -> dict[str, Tensor]:
    """Chunk by chunk under a mask, and again on only the audio that the first two chunks may see."""
    encoder, (frames, counts) = trained_model(on).encoder, map(on.tensor, short(features, num_frames))
    heard = 4 * 2 * CHUNK + 3
    with torch.no_grad(), on.autocast():
        whole, lengths = encoder(frames, counts, CHUNK)
        so_far, _ = encoder(frames[:, :heard], counts.clamp(max=heard), CHUNK)
    return {"encoded": whole, "lengths": lengths, "first_chunks": so_far}


def production_conformer(on: Place, features: np.ndarray, num_frames: np.ndarray) -> dict[str, Tensor]:
    """The size of icefall's LibriSpeech models, at which libraries pick other kernels."""
    encoder = on.module(seeded(Conformer(512, layers=12, heads=8, hidden=2048, kernel=31, channels=128)))
    frames, counts = short(features, num_frames)
    leaf = on.tensor(frames, grad=True)
    with on.autocast():
        encoded, _ = encoder(leaf, on.tensor(counts))
    _backpropagate(on, encoded)
    return {"encoded": encoded, "grad": leaf.grad}


def _require_half_lstm(on: Place) -> None:
    """A feature test: on a CPU, it depends on the instruction set."""
    if on.half is None or on.device != "cpu":
        return
    try:
        with on.autocast():
            output, _ = nn.LSTM(2, 2)(torch.zeros(1, 1, 2))
        output.sum().backward()
    except RuntimeError as error:
        raise NotRun(f"this torch has no {on.precision} LSTM on this CPU") from error


def bilstm(on: Place, encoded: np.ndarray, lengths: np.ndarray) -> dict[str, Any]:
    """Packed, with its utterances in no order of length."""
    _require_half_lstm(on)
    lstm = on.module(seeded(nn.LSTM(WIDTH, HIDDEN, num_layers=2, batch_first=True, bidirectional=True)))
    frames, counts = short(encoded, lengths)
    with on.autocast():
        packed = nn.utils.rnn.pack_padded_sequence(on.tensor(frames), counts.tolist(), True, enforce_sorted=False)
        output, (hidden, cell) = lstm(packed)
        padded, unpacked_lengths = nn.utils.rnn.pad_packed_sequence(output, batch_first=True)
    _backpropagate(on, padded)
    return {"encoded": padded, "lengths": unpacked_lengths.tolist(), "state": [hidden, cell], "grads": gradients(lstm)}


def lstm_predictor(on: Place, targets: np.ndarray, target_lengths: np.ndarray) -> dict[str, Any]:
    """On whole sequences as in training, and a token at a time as in decoding."""
    _require_half_lstm(on)
    layers = {"embedding": nn.Embedding(VOCABULARY, HIDDEN), "lstm": nn.LSTM(HIDDEN, HIDDEN, 2, batch_first=True)}
    model = on.module(seeded(nn.ModuleDict(layers)))
    tokens = F.pad(on.tensor(short(targets, target_lengths)[0]), [1, 0], value=BLANK)
    state, steps = None, []
    with on.autocast():
        predicted, _ = model["lstm"](model["embedding"](tokens))
        with torch.no_grad():
            for token in tokens.split(1, dim=1):
                step, state = model["lstm"](model["embedding"](token), state)
                steps.append(step)
    _backpropagate(on, predicted)
    return {"predicted": predicted, "stepwise": torch.cat(steps, 1), "grads": gradients(model)}


def attention_decoder(
    on: Place, encoded: np.ndarray, lengths: np.ndarray, targets: np.ndarray, target_lengths: np.ndarray
) -> dict[str, Any]:
    """Teacher-forced, with label smoothing."""
    layers = {
        "embedding": nn.Embedding(VOCABULARY, WIDTH),
        "layer": nn.TransformerDecoderLayer(WIDTH, 4, 2 * HIDDEN, dropout=0.0, activation="gelu"),
        "output": nn.Linear(WIDTH, VOCABULARY),
    }
    model = on.module(seeded(nn.ModuleDict(layers)))
    memory, frames, tokens, sizes = map(on.tensor, (*short(encoded, lengths), *short(targets, target_lengths)))
    padding = padding_mask(sizes, tokens.size(1))
    future = torch.ones(tokens.size(1), tokens.size(1), device=on.device).triu(1).bool()
    with on.autocast():
        previous = model["embedding"](F.pad(tokens[:, :-1], [1, 0], value=BLANK))
        hidden = model["layer"](
            previous.transpose(0, 1),
            memory.transpose(0, 1),
            tgt_mask=future,
            tgt_key_padding_mask=padding,
            memory_key_padding_mask=padding_mask(frames, memory.size(1)),
        )
        logits = model["output"](hidden).transpose(0, 1)
    loss = smoothed_loss(logits.to(on.dtype), tokens.masked_fill(padding, IGNORED))
    loss.sum().backward()
    return {"loss": loss, "grads": gradients(model)}
