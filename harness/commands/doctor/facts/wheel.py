"""Opens a wheel where it lies. Of one on an index, only the parts that are read are downloaded."""

from __future__ import annotations

import contextlib
import email.parser
import functools
import io
import os
import zipfile
from collections.abc import Iterator
from typing import Any

from packaging.requirements import Requirement

from harness.commands.bisect.releases import Release, releases_of
from harness.common.errors import BadInput
from harness.common.packages import canonical
from harness.stacks.uv.command import OFFLINE, Unreachable
from harness.stacks.uv.pip_settings import local_path

_BLOCK = 2**19
_MOST_WHOLE = 30 * 2**20
"""The largest wheel to download from a server that does not send parts."""


class _RemoteFile(io.RawIOBase):
    """A file on a server, read in blocks."""

    def __init__(self, url: str) -> None:
        self._url, self._position, self._size = url, 0, 0
        self._blocks: dict[int, bytes] = {}
        self._download(0)

    def _download(self, number: int) -> None:
        from harness.stacks.resolving.index_client import download_page  # importing it takes longer than a diagnosis

        with download_page(self._url, range(number * _BLOCK, (number + 1) * _BLOCK)) as response:
            response.raise_for_status()
            if extent := response.headers.get("Content-Range"):
                self._size, self._blocks[number] = int(extent.rpartition("/")[2]), response.content
                return
            if int(response.headers.get("Content-Length", 0)) > _MOST_WHOLE:
                raise OSError("its server sends only whole files")
            self._size = len(response.content)
            for start in range(0, self._size, _BLOCK):
                self._blocks[start // _BLOCK] = response.content[start : start + _BLOCK]

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._size}[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        if self._position >= self._size:
            return 0
        number, start = divmod(self._position, _BLOCK)
        if number not in self._blocks:
            self._download(number)
        part = self._blocks[number][start : start + len(buffer)]
        buffer[: len(part)] = part
        self._position += len(part)
        return len(part)


@contextlib.contextmanager
def _reading(release: Release) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, zipfile.BadZipFile) as error:
        raise Unreachable(f"could not read the wheel of {release.package} {release.version}: {error}") from None


class Wheel:
    """One wheel of a release. Every method may raise :class:`Unreachable`."""

    def __init__(self, release: Release) -> None:
        self.release = release
        url = next(file.url for file in release.files if file.tags)
        with _reading(release):
            self._archive = zipfile.ZipFile(local_path(url.partition("#")[0]) or io.BufferedReader(_RemoteFile(url)))
        self.sizes = {member.filename: member.compress_size for member in self._archive.infolist()}
        """The bytes that each of its files takes to download."""

    def text(self, file: str) -> str:
        with _reading(self.release):
            return self._archive.read(file).decode("utf-8", "replace")

    @functools.cached_property
    def requirements(self) -> list[Requirement]:
        """What it requires on this platform, with no extra."""
        metadata = next((file for file in self.sizes if file.endswith(".dist-info/METADATA")), None)
        if not metadata:
            return []
        found = []
        for text in email.parser.HeaderParser().parsestr(self.text(metadata)).get_all("Requires-Dist", []):
            with contextlib.suppress(ValueError):  # old metadata may be unreadable
                requirement = Requirement(text)
                requirement.name = canonical(requirement.name)
                # A marker on the Python's version is about the user's, which need not be ours.
                marker = requirement.marker
                if not marker or ("python" not in str(marker) and marker.evaluate({"extra": ""})):
                    found.append(requirement)
        return found


@functools.cache
def releases_with_wheels(package: str) -> list[Release]:
    """List the releases that have a wheel and were not withdrawn, oldest first."""
    if os.environ.get(OFFLINE):
        raise Unreachable(f"{OFFLINE} is set")
    with contextlib.suppress(BadInput):  # no index has it
        published = [release for release in releases_of(package) if not release.yanked]
        return [release for release in published if any(file.tags for file in release.files)]
    return []


wheel_of = functools.lru_cache(maxsize=16)(Wheel)
