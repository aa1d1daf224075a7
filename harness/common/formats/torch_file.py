"""What ``torch.save`` wrote, read without torch and without importing anything that it names."""

from __future__ import annotations

import collections
import io
import pickle
import pickletools
import zipfile
from pathlib import Path
from typing import IO, Any

import numpy as np

from harness.common.errors import BadInput
from harness.common.formats.inert import Inert, inert_class
from harness.common.formats.opening import check_entries, check_size, opened, refusing_damage
from harness.common.formats.torch_tensors import DTYPES, Storage, revive

MAX_PICKLE_BYTES = 64 * 2**20
PRE_ZIP_MAGIC = 0x1950A86A20F9469CFC6C

__all__ = ["PRE_ZIP_MAGIC", "Inert", "read_pre_zip", "read_torch_file", "read_zip"]


class _Unpickler(pickle.Unpickler):
    def __init__(self, data: bytes) -> None:
        super().__init__(io.BytesIO(data))
        self.storage_kinds: dict[str, str] = {}

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("collections", "OrderedDict"):
            return collections.OrderedDict
        return inert_class(module, name)

    def persistent_load(self, saved: Any) -> Storage:
        storage_type, key, device = saved[1:4]
        kind = storage_type.name.rpartition(".")[2].replace("Storage", "")
        if kind not in DTYPES:
            raise BadInput(f"it holds a {storage_type.name}, which cannot be read")
        self.storage_kinds[key] = kind
        return Storage(kind, key, str(device))


def read_torch_file(path: Path) -> Any:
    """The saved object, with tensors as read-only arrays and unknown objects as :class:`Inert`."""
    with opened(path) as source, refusing_damage():
        if source.head.startswith(b"PK"):
            with zipfile.ZipFile(source.stream) as archive:
                return read_zip(archive)
        if source.head.startswith(b"\x80"):
            return read_pre_zip(source.stream)
        raise BadInput("not written by torch.save")


def read_zip(archive: zipfile.ZipFile) -> Any:
    check_entries(archive)
    entries = {entry.filename.partition("/")[2]: entry for entry in archive.infolist()}
    if "data.pkl" not in entries:
        raise BadInput("a ZIP archive, but not one written by torch.save or numpy.savez")
    check_size(entries["data.pkl"].file_size, MAX_PICKLE_BYTES, "its pickle")
    saved, kinds = _unpickle(io.BytesIO(archive.read(entries["data.pkl"])))
    return revive(saved, {key: archive.read(entries[f"data/{key}"]) for key in kinds})


def read_pre_zip(stream: IO[bytes]) -> Any:
    """The container of torch 1.5 and older: several pickles in a row, and then the storages."""
    pickles = io.BytesIO(stream.read(MAX_PICKLE_BYTES))
    if _unpickle(pickles)[0] != PRE_ZIP_MAGIC:
        raise BadInput("a pickle, but not one written by torch.save")
    _protocol, _system, (saved, kinds), (keys, _) = (_unpickle(pickles) for _ in range(4))
    stream.seek(pickles.tell())
    rest = memoryview(stream.read())
    storages = {}
    for key in keys:
        size = int.from_bytes(rest[:8], "little") * np.dtype(DTYPES[kinds[key]]).itemsize
        storages[key], rest = rest[8 : 8 + size], rest[8 + size :]
    return revive(saved, storages)


def _unpickle(stream: io.BytesIO) -> tuple[Any, dict[str, str]]:
    """The next pickle in the stream, and the element type of each storage that it uses."""
    start = stream.tell()
    # A dry pass first: the unpickler allocates whatever a length or a memo index claims.
    for count, (opcode, argument, _) in enumerate(pickletools.genops(stream)):
        if opcode.name.endswith("PUT") and argument > count:  # type: ignore[operator]
            raise ValueError("a memo index is out of range")
    unpickler = _Unpickler(bytes(stream.getbuffer()[start : stream.tell()]))
    return unpickler.load(), unpickler.storage_kinds
