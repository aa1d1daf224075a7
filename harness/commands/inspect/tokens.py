"""Splits a transcript into a model's tokens, and says whether they fit into its frames."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.common.errors import BadInput
from harness.common.formats.opening import check_size, naming, opened
from harness.common.formats.text import MAX_BYTES
from harness.readers import read_file
from harness.readers.transcripts import UNSPACED

_WORD = re.compile(f"\\s*(?:[{UNSPACED}]|[^\\s{UNSPACED}]+)")
_WORD_START = "\u2581"
_DISAMBIGUATION = re.compile(r"#\d+")


def least_tokens(text: str) -> list[str]:
    """Split into words, or characters where there are no spaces. That is a lower bound on the tokens."""
    return _WORD.findall(text)


@dataclass(frozen=True)
class Tokenizer:
    split: Callable[[str], Sequence[object]] = least_tokens
    is_exact: bool = False
    """Otherwise the model has at least as many tokens as ``split`` gives."""
    size: int | None = None

    @classmethod
    def from_bpe_model(cls, path: Path) -> Tokenizer:
        import sentencepiece

        with naming(path), opened(path) as source:
            check_size(source.size, MAX_BYTES, "as a SentencePiece model, it")
            try:
                model = sentencepiece.SentencePieceProcessor(model_proto=source.stream.read())
            except (OSError, RuntimeError):
                raise BadInput("not a SentencePiece model, such as icefall's bpe.model") from None
        return cls(model.encode, is_exact=True, size=model.get_piece_size())

    @classmethod
    def from_table(cls, path: Path) -> Tokenizer:
        document = read_file(path, any_text=True)
        if document.kind != "symbols":
            raise BadInput(f"{path}: not a table of tokens, with a line of `token id` for each")
        ids = {token: number for token, number in document.content.items() if not _DISAMBIGUATION.fullmatch(token)}
        pieces = {token for token in ids if not re.fullmatch("<.+>", token)}
        longest = max(map(len, pieces), default=1)
        space = next((space for space in (_WORD_START, "_", "|", " ") if space in pieces), "")
        if any(piece.startswith(_WORD_START) for piece in pieces):
            space = _WORD_START

        def split(text: str) -> list[str]:
            spelled = space.join(text.split())
            if space == _WORD_START and spelled:  # SentencePiece marks the first word too
                spelled = space + spelled
            return _fewest(spelled, pieces, longest)

        return cls(split, is_exact=longest == 1, size=max(ids.values(), default=0) + 1)

    def why_too_long(self, text: str, frames: int) -> str | None:
        """Say how many frames the text needs, if that is more than it has."""
        tokens = self.split(text)
        if not self.is_exact:
            return f"at least {len(tokens)} tokens" if len(tokens) > frames else None
        if len(tokens) > frames:
            return f"{len(tokens)} tokens"
        repeats = sum(a == b for a, b in itertools.pairwise(tokens))
        if len(tokens) + repeats > frames:
            return f"{len(tokens)} tokens and, for CTC, {repeats} more for the blanks between repeated ones"
        return None


def _fewest(text: str, pieces: Collection[str], longest: int) -> list[str]:
    """Cover the text with as few pieces as can be. A character that has no piece is one unknown token."""
    counts, starts = [0], [0]
    for end in range(1, len(text) + 1):
        known = [start for start in range(max(0, end - longest), end - 1) if text[start:end] in pieces]
        starts.append(min([*known, end - 1], key=counts.__getitem__))
        counts.append(counts[starts[end]] + 1)
    found, end = [], len(text)
    while end:
        found.append(text[starts[end] : end])
        end = starts[end]
    return found[::-1]
