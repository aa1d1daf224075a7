"""Finding the input files in a folder, and telling their kind by content."""

from __future__ import annotations

from pathlib import Path
from typing import Union

import numpy as np

from harness.errors import BadInput
from harness.formats.audio import read_wav
from harness.formats.batch import Batch
from harness.formats.example import Example, is_example
from harness.formats.lattice import Lattice
from harness.formats.torch_file import read_torch_file
from harness.layout import FIXTURES

Fixture = Union[Lattice, Batch, Example, np.ndarray]

_OWN = {"codecs", "golden", "model", "manifest.json", "transcripts.txt"}
_LITTER = {"__MACOSX", "__pycache__", "Thumbs.db", "desktop.ini"}


def find_fixtures(folder: Path) -> list[Path]:
    """Every file but notes, hidden files and our own data, so that none is silently passed over."""

    def is_input(path: Path) -> bool:
        parts = path.relative_to(folder).parts
        ours = folder == FIXTURES and (parts[0] in _OWN or parts[-1] in _OWN)
        note = path.suffix == ".md" or path.name.upper().startswith(("LICENSE", "README"))
        return path.is_file() and not (ours or note or any(part.startswith(".") or part in _LITTER for part in parts))

    return sorted(filter(is_input, folder.rglob("*")))


def read_fixture(path: Path) -> Fixture:
    """A saved lattice, a saved batch, a failing example, or a WAV file's samples."""
    try:
        with path.open("rb") as stream:
            if stream.read(4) == b"RIFF":
                return read_wav(path)
        if is_example(path):
            return Example.load(path)
        saved = read_torch_file(path)
        keys = set(saved) if isinstance(saved, dict) else set()
        if "arcs" in keys:
            return Lattice.from_dict(saved)
        if {"inputs", "supervisions"} <= keys:
            return Batch.from_dict(saved)
        raise BadInput("neither a lattice (torch.save(fsa.as_dict(), ...)) nor a batch as icefall saves it")
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from error
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from error
