"""Greedy decoding of both heads."""

from __future__ import annotations

import numpy as np
import torch

from harness.pipeline.corpus import BLANK, CONTEXT, spell
from harness.pipeline.model import trained_model
from harness.pipeline.place import Place


def ctc_greedy(on: Place, logits: np.ndarray, lengths: np.ndarray) -> dict[str, list[str]]:
    best = on.tensor(logits).argmax(-1)
    merged = [torch.unique_consecutive(row[:length]) for row, length in zip(best, lengths.tolist())]
    return {"transcripts": [spell(tokens[tokens != BLANK].tolist()) for tokens in merged]}


def transducer_greedy(on: Place, encoded: np.ndarray, lengths: np.ndarray) -> dict[str, list[str]]:
    """At most one token per frame, the whole batch at once."""
    model, frames, ends = trained_model(on), on.tensor(encoded), on.tensor(lengths)
    contexts = on.tensor(np.full((len(lengths), CONTEXT), BLANK))
    emitted = []
    with torch.no_grad():
        for frame in range(frames.size(1)):
            tokens = model.next_token_logits(frames[:, frame], contexts).argmax(-1)
            tokens = tokens.masked_fill(ends <= frame, BLANK)[:, None]
            contexts = torch.where(tokens == BLANK, contexts, torch.cat([contexts[:, 1:], tokens], 1))
            emitted.append(tokens)
    return {"transcripts": [spell(row[row != BLANK].tolist()) for row in torch.cat(emitted, 1)]}
