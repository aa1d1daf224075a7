"""Makes stand-ins for text, tokens, sound and lattices, which keep the sizes that a failure may depend on."""

from __future__ import annotations

import dataclasses
import re
from typing import Any

import numpy as np

from harness.common.formats.lattice import Fsa, Ragged
from harness.common.formats.saved_lattice import SavedLattice

_PADDING = np.array([0.0, -23.025850929940457], np.float32)
_UNSPACED = re.compile("[\u3040-\u30ff\u3400-\u9fff]")


def other_letters(text: str) -> str:
    """Make as many words, each as long."""

    def letter(index: int, old: str) -> str:
        letters = "\u4e00\u4e8c" if _UNSPACED.match(old) else "ABCDE"
        return old if old.isspace() else letters[index % len(letters)]

    return "".join(letter(index, old) for index, old in enumerate(text))


def other_tokens(tokens: np.ndarray) -> np.ndarray:
    """Draw ids from the same range. Blanks, padding and the largest id stay, since they may be the cause."""
    drawn, is_token = tokens.copy(order="K"), (tokens > 0) & (tokens < tokens.max(initial=0))
    if is_token.any():
        drawn[is_token] = np.random.default_rng().integers(tokens[is_token].min(), tokens.max(), is_token.sum())
    return drawn


def noise_like(array: np.ndarray) -> np.ndarray:
    """Make noise of the same mean and spread. Padding, NaNs and infinities stay, since they may be the cause."""
    signal = np.isfinite(array) & ~np.isin(array, _PADDING)
    noise, values = array.copy(order="K"), array[signal].astype(np.float64)
    if values.size:
        noise[signal] = np.random.default_rng().normal(values.mean(), values.std(), values.size)
    return noise


def ranked(saved: SavedLattice) -> SavedLattice:
    """Replace labels by their ranks, which keep the order of arcs. A public vocabulary would turn them into words."""
    columns = {"labels": [fsa.labels for fsa in saved.fsas]}
    for name in saved.attribute_names:
        columns[name] = [_flat(fsa.attributes[name]) for fsa in saved.fsas]
    known = {name: np.unique(np.concatenate([[0], *parts])) for name, parts in columns.items()}

    def ranks_of(name: str, values: Any) -> Any:
        if isinstance(values, Ragged):
            return Ragged(values.splits, ranks_of(name, values.values))
        if values.dtype.kind != "i":
            return values
        ranks = np.searchsorted(known[name], values) - np.searchsorted(known[name], 0)
        return np.where(values > 0, ranks, values).astype(values.dtype)

    def renamed(fsa: Fsa) -> Fsa:
        attributes = {name: ranks_of(name, values) for name, values in fsa.attributes.items()}
        return dataclasses.replace(fsa, labels=ranks_of("labels", fsa.labels), attributes=attributes)

    return saved.with_fsas(list(map(renamed, saved.fsas)))


def _flat(values: Any) -> Any:
    return values.values if isinstance(values, Ragged) else values
