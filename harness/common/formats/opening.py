"""Opens an untrusted file: it handles gzip and pipes, limits sizes, and gives one message for any damage."""

from __future__ import annotations

import contextlib
import gzip
import os
import pickle
import re
import tempfile
import zipfile
import zlib
from pathlib import Path
from typing import IO, Iterator

from harness.common.errors import BadInput

MAX_BYTES = 8 * 2**30
MAX_UNPACKED_BYTES = 2**30
"""For gzip and pipes, whose size shows only by reading them."""
_HEAD_BYTES, _BLOCK_BYTES = 4096, 2**20
_GZIP = b"\x1f\x8b"
# What pickle, zipfile, gzip and NumPy raise on bytes that are not what they claim to be.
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


class OpenedFile:
    """The content of a file, which is unpacked if it is gzipped."""

    def __init__(self, file: IO[bytes], files: contextlib.ExitStack) -> None:
        self._file, self._files = file, files
        self._unpacked: IO[bytes] | None = None
        file.seek(0)
        self.gzipped = file.read(len(_GZIP)) == _GZIP
        with refusing_damage():
            self.head = self.from_start().read(_HEAD_BYTES)
        file.seek(0)

    def from_start(self) -> IO[bytes] | gzip.GzipFile:
        """Give a stream to read once through. It takes no room, whatever its size."""
        self._file.seek(0)
        if self.gzipped:
            return gzip.GzipFile(fileobj=self._file, mode="rb")
        return self._file

    @property
    def stream(self) -> IO[bytes]:
        """Give a stream that can seek."""
        if not self.gzipped:
            check_size(os.fstat(self._file.fileno()).st_size, MAX_BYTES, "the file")
            return self._file
        if not self._unpacked:
            self._unpacked = self._files.enter_context(_spooled(self.from_start()))
        return self._unpacked

    @property
    def size(self) -> int:
        return os.fstat(self.stream.fileno()).st_size


@contextlib.contextmanager
def opened(path: Path) -> Iterator[OpenedFile]:
    with contextlib.ExitStack() as files:
        file: IO[bytes] = files.enter_context(path.open("rb"))
        if not path.is_file():
            file = files.enter_context(_spooled(file))
        source = OpenedFile(file, files)
        if not source.head:
            raise BadInput("the file is empty")
        if b"version https://git-lfs" in source.head[:64]:
            raise BadInput("a Git LFS pointer and not the file itself; fetch it with `git lfs pull`")
        yield source


@contextlib.contextmanager
def _spooled(stream: IO[bytes] | gzip.GzipFile) -> Iterator[IO[bytes]]:
    with tempfile.TemporaryFile(prefix="harness-") as copy:
        while True:
            with refusing_damage():
                block = stream.read(_BLOCK_BYTES)
            if not block:
                break
            copy.write(block)
            if copy.tell() > MAX_UNPACKED_BYTES:
                raise BadInput(f"the limit for gzip and pipes is {MAX_UNPACKED_BYTES // 2**20:,} MiB; unpack it first")
        copy.seek(0)
        yield copy


def check_size(size: int, limit: int, what: str) -> None:
    if size > limit:
        raise BadInput(f"{what} takes {size:,} bytes; the limit is {limit // 2**20:,} MiB")


def check_entries(archive: zipfile.ZipFile) -> None:
    """Refuse an archive that is too large, or unsafe for whoever unpacks it next."""
    check_size(sum(entry.file_size for entry in archive.infolist()), MAX_BYTES, "the content")
    for entry in archive.infolist():
        if ".." in re.split(r"[/\\]", entry.filename) or entry.filename.startswith(("/", "\\")):
            raise BadInput(f"the archive has an entry outside its own folder: {entry.filename[:80]!r}")
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise BadInput("the archive is compressed in a way that neither torch nor NumPy writes")


@contextlib.contextmanager
def refusing_damage() -> Iterator[None]:
    try:
        yield
    except MemoryError as error:
        raise BadInput("it does not fit in memory") from error
    except _DAMAGE as error:
        raise BadInput(f"damaged or cut short ({type(error).__name__}: {str(error)[:200]})") from error


@contextlib.contextmanager
def naming(path: Path) -> Iterator[None]:
    """Put the file's name before every refusal."""
    try:
        yield
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from error
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from error
