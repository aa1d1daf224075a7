"""Reads and writes lattices as text: k2's own, what ``print(fsa)`` shows, OpenFst's, Kaldi's and HTK's."""

from __future__ import annotations

import itertools
import re

from harness.common.errors import BadInput
from harness.common.formats.lattice_text import htk, k2_text, kaldi, openfst
from harness.common.formats.lattice_text.fields import TextOptions, without_comments
from harness.common.formats.saved_lattice import SavedLattice

MAX_BYTES = 64 * 2**20
_READ_AND_WRITE = {
    "k2": (k2_text.read, k2_text.write),
    "k2-printed": (k2_text.read_printed, k2_text.write_printed),
    "openfst": (openfst.read, openfst.write),
    "kaldi": (kaldi.read, kaldi.write),
    "htk": (htk.read, htk.write),
}
FORMATS = tuple(_READ_AND_WRITE)
_ARC = re.compile(r"^[ \t]*(\d+)[ \t]+(\d+)[ \t]+\S", re.M)
_STATE = re.compile(r"^[ \t]*(\d+)(?!\S)", re.M)
_LINES_TRIED = 1000
_FINAL_ARC = re.compile(r"\n[ \t]*\d+[ \t]+\d+[ \t]+-1(?!\S)")  # a literal first makes the search quick
_KALDI_COSTS = re.compile(r"^[ \t]*\d+[ \t].*[\dyf],-?(?:\d|[Ii]nf)[^,\s]*(,)?", re.M)

__all__ = ["FORMATS", "MAX_BYTES", "NoLattice", "TextOptions", "read", "write"]


class NoLattice(BadInput):
    """The text does not look like a lattice in any format."""


def read(text: str, options: TextOptions | None = None) -> tuple[str, SavedLattice]:
    """Return the text's format, and its lattice."""
    options = options or TextOptions()
    text = text.replace("\u2212", "-").replace("\ufeff", "").replace("\u200b", "")  # as web pages render it
    form = options.format or _guess(text)
    if form == "k2" and k2_text.PRINTED.search(text):
        form = "k2-printed"
    return form, _READ_AND_WRITE[form][0](text, options)


def write(form: str, saved: SavedLattice) -> str:
    return _READ_AND_WRITE[form][1](saved)


def _guess(text: str) -> str:
    if k2_text.PRINTED.search(text) or _FINAL_ARC.search(f"\n{text}"):
        return "k2"
    if "=" in text and htk.SIZES.search(text):
        return "htk"
    if "," in text:
        costs = _KALDI_COSTS.search(text)
        # With one comma and no key line, it is more likely a decimal comma.
        if costs and (costs[1] or not _ARC.match(without_comments(text).lstrip())):
            return "kaldi"
    if _has_arcs(text) or re.fullmatch(r"\s*0(?:[ \t]+\S+)?\s*", text):
        return "openfst"
    raise NoLattice("not written by torch.save or NumPy, and as text it has no arc of k2, OpenFst, Kaldi or HTK")


def _has_arcs(text: str) -> bool:
    """Tell arcs from transcripts such as ``101 20 dollars``: they leave state 0, or most lines are arcs that join."""
    arcs = list(itertools.islice(_ARC.finditer(text), _LINES_TRIED))
    if not arcs:
        return False
    states = _STATE.findall(text, 0, arcs[-1].end() + _LINES_TRIED)
    if any(arc[1] == "0" for arc in arcs):
        return True
    return 2 * len(arcs) >= len(states) and (len(set(states)) < len(states) or any(arc[2] in states for arc in arcs))
