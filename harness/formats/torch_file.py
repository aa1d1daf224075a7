"""What ``torch.save`` wrote, read without torch and without importing anything that it names."""

from __future__ import annotations

import collections
import io
import pickle
import pickletools
import zipfile
import zlib
from pathlib import Path
from typing import IO, Any, Callable, ClassVar

import numpy as np

from harness.errors import BadInput
from harness.formats.lattice import Ragged

MAX_BYTES = 8 * 2**30
MAX_PICKLE_BYTES = 64 * 2**20
_PRE_ZIP_MAGIC = 0x1950A86A20F9469CFC6C
_DTYPES = {
    "Double": "<f8",
    "Float": "<f4",
    "Half": "<f2",
    "BFloat16": "<u2",
    "Long": "<i8",
    "Int": "<i4",
    "Short": "<i2",
    "Char": "i1",
    "Byte": "u1",
    "Bool": "?",
}
# What pickle, zipfile and NumPy raise on bytes that are not what they claim to be.
_DAMAGE = (
    pickle.UnpicklingError,
    zipfile.BadZipFile,
    zlib.error,
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
)


class Inert:
    """Stands in for any class or function that the file names, and only keeps its arguments."""

    name: ClassVar[str] = ""
    arguments: tuple[Any, ...] = ()
    state: Any = None

    def __new__(cls, *arguments: Any, **_keywords: Any) -> Inert:
        self = super().__new__(cls)
        self.arguments = arguments
        return self

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def __setitem__(self, key: Any, value: Any) -> None:
        """Pickle fills subclasses of dict this way."""

    def extend(self, items: Any) -> None:
        """Pickle fills subclasses of list this way."""


class _Unpickler(pickle.Unpickler):
    def __init__(self, data: bytes) -> None:
        super().__init__(io.BytesIO(data))
        self.storage_kinds: dict[str, str] = {}

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("collections", "OrderedDict"):
            return collections.OrderedDict
        return type("Inert", (Inert,), {"name": f"{module}.{name}"})

    def persistent_load(self, saved: Any) -> tuple[str, str]:
        storage_type, key = saved[1:3]
        kind = storage_type.name.rpartition(".")[2].replace("Storage", "")
        if kind not in _DTYPES:
            raise BadInput(f"it holds a {storage_type.name}, which cannot be read")
        self.storage_kinds[key] = kind
        return kind, key


def read_torch_file(path: Path) -> Any:
    """The saved object, with tensors as read-only arrays and unknown objects as :class:`Inert`."""
    with path.open("rb") as stream:
        head = stream.read(64)
        stream.seek(0)
        if head.startswith(b"version https://git-lfs"):
            raise BadInput("a Git LFS pointer and not the file itself; fetch it with `git lfs pull`")
        if not head.startswith((b"PK", b"\x80")):
            raise BadInput("not written by torch.save" if head else "the file is empty")
        _limit(path.stat().st_size, MAX_BYTES, "the file")
        try:
            return _read_zip(stream) if head.startswith(b"PK") else _read_pre_zip(stream)
        except _DAMAGE as error:
            raise BadInput(f"damaged or cut short ({type(error).__name__}: {error})") from error


def _limit(size: int, limit: int, what: str) -> None:
    if size > limit:
        raise BadInput(f"{what} takes {size:,} bytes; the limit is {limit // 2**20:,} MiB")


def _read_zip(stream: IO[bytes]) -> Any:
    with zipfile.ZipFile(stream) as archive:
        _limit(sum(entry.file_size for entry in archive.infolist()), MAX_BYTES, "the content")
        entries = {entry.filename.partition("/")[2]: entry for entry in archive.infolist()}
        if "data.pkl" not in entries:
            raise BadInput("a ZIP archive, but not one written by torch.save")
        _limit(entries["data.pkl"].file_size, MAX_PICKLE_BYTES, "its pickle")
        saved, kinds = _unpickle(io.BytesIO(archive.read(entries["data.pkl"])))
        return _revive(saved, {key: archive.read(entries[f"data/{key}"]) for key in kinds})


def _read_pre_zip(stream: IO[bytes]) -> Any:
    pickles = io.BytesIO(stream.read(MAX_PICKLE_BYTES))
    if _unpickle(pickles)[0] != _PRE_ZIP_MAGIC:
        raise BadInput("a pickle, but not one written by torch.save")
    _protocol, _system, (saved, kinds), (keys, _) = (_unpickle(pickles) for _ in range(4))
    stream.seek(pickles.tell())
    rest = memoryview(stream.read())
    storages = {}
    for key in keys:
        size = int.from_bytes(rest[:8], "little") * np.dtype(_DTYPES[kinds[key]]).itemsize
        storages[key], rest = rest[8 : 8 + size], rest[8 + size :]
    return _revive(saved, storages)


def _unpickle(stream: io.BytesIO) -> tuple[Any, dict[str, str]]:
    """The next pickle in the stream, and the element type of each storage that it uses."""
    start = stream.tell()
    # A dry pass first: the unpickler allocates whatever a length or a memo index claims.
    for count, (opcode, argument, _) in enumerate(pickletools.genops(stream)):
        if opcode.name.endswith("PUT") and argument > count:  # type: ignore[operator]
            raise ValueError("a memo index is out of range")
    unpickler = _Unpickler(bytes(stream.getbuffer()[start : stream.tell()]))
    return unpickler.load(), unpickler.storage_kinds


def _revive(saved: Any, storages: dict[str, Any]) -> Any:
    seen: dict[int, Any] = {}

    def visit(node: Any) -> Any:
        if id(node) not in seen:
            seen[id(node)] = convert(node)
        return seen[id(node)]

    def convert(node: Any) -> Any:
        if isinstance(node, dict):
            return {key: visit(value) for key, value in node.items()}
        if isinstance(node, (list, tuple)):
            return type(node)(visit(item) for item in node)
        name = node.name if isinstance(node, Inert) else ""
        if name in ("torch._utils._rebuild_tensor", "torch._utils._rebuild_tensor_v2"):
            (kind, key), *geometry = node.arguments[:4]
            return _tensor(kind, storages[key], *geometry)
        if name == "torch._utils._rebuild_parameter":
            return visit(node.arguments[0])
        if name in ("_k2.ragged.RaggedTensor", "_k2.RaggedInt") and len(node.state) == 3:
            return _ragged(visit, node.state)
        return node

    return visit(saved)


def _tensor(kind: str, data: Any, offset: int, shape: tuple[int, ...], strides: tuple[int, ...]) -> np.ndarray:
    dtype = np.dtype(_DTYPES[kind])
    if min((offset, *shape, *strides)) < 0:
        raise ValueError("a tensor has a negative size or stride")
    if 0 in shape:
        return np.zeros(shape, dtype)
    size = dtype.itemsize
    if (offset + sum((n - 1) * step for n, step in zip(shape, strides)) + 1) * size > len(data):
        raise ValueError("a tensor is larger than its storage")
    array: np.ndarray = np.ndarray(shape, dtype, data, offset * size, [step * size for step in strides])
    _limit(array.size * size, MAX_BYTES, "a tensor")
    return (array.astype(np.uint32) << 16).view(np.float32) if kind == "BFloat16" else array


def _ragged(visit: Callable[[Any], Any], state: tuple[Any, ...]) -> Ragged:
    splits, values = visit(state[0]), visit(state[2])
    flat = splits.ndim == values.ndim == 1 and splits.dtype == np.int32
    if not (flat and splits[0] == 0 and splits[-1] == len(values) and (np.diff(splits) >= 0).all()):
        raise ValueError("a ragged tensor's row splits do not fit its values")
    return Ragged(splits, values)
