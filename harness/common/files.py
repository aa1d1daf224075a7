"""Writes files so that no reader meets half of one, and nothing of the user's is lost."""

from __future__ import annotations

import contextlib
import filecmp
import itertools
import logging
import re
import shutil
import uuid
from pathlib import Path
from typing import Iterator, Mapping

from harness.common.errors import BadInput
from harness.common.redaction import redact

_log = logging.getLogger(__name__)


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft that then replaces the file whole, so that neither a kill nor a full disk leaves half of it."""
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}")
    try:
        yield draft
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None
    finally:
        if draft.exists():
            draft.unlink()


def replace_file(path: Path, content: bytes, *, private: bool = False) -> None:
    """Write a file whole. A ``private`` one is for its owner alone, since it must hold a real password."""
    with replacing(path) as draft:
        if private:
            draft.touch(0o600)
        draft.write_bytes(content)


def is_foreign(path: Path, mark: str) -> bool:
    """Say whether a file holds something, and does not have the pattern ``mark`` near its start as ours does."""
    if not path.is_file():
        return False
    with path.open(encoding="utf-8", errors="replace") as stream:
        start = stream.read(2000)
    return bool(start) and not re.search(mark, start)


def require_ours(folder: Path, marks: Mapping[str, str]) -> None:
    """Refuse a folder in which the user has a file of a name that we write."""
    for name, mark in marks.items():
        if is_foreign(folder / name, mark):
            raise BadInput(f"{folder / name} is not the harness's, and would be lost; move it, or choose another --out")


def keep_earlier(path: Path) -> None:
    """Copy a file that is about to be replaced to ``NAME.~1~``, or the next number, as ``cp --backup`` does."""
    if not (path.is_file() and path.stat().st_size):
        return
    for number in itertools.count(1):
        backup = path.with_name(f"{path.name}.~{number}~")
        if not backup.exists():
            with replacing(backup) as draft:
                shutil.copy2(path, draft)
        if filecmp.cmp(path, backup, shallow=False):
            _log.warning("the earlier %s is kept as %s", path, backup)
            return


def redact_bytes(content: bytes) -> bytes:
    return redact(content.decode("utf-8", "surrogateescape")).encode("utf-8", "surrogateescape")


def redact_file(path: Path) -> None:
    """Hide the secrets in a file that another program wrote."""
    replace_file(path, redact_bytes(path.read_bytes()))
