"""The files that indexes and find-links offer for a package."""

from __future__ import annotations

import base64
import contextlib
import html
import http.client
import json
import platform
import re
import ssl
import urllib.error
import urllib.request
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urljoin, urlsplit

from packaging import tags
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name, parse_sdist_filename, parse_wheel_filename
from packaging.version import Version

from harness.stacks.pip_settings import PipSettings
from harness.stacks.spec import without_credentials
from harness.stacks.uv import Unreachable, index_urls

_ACCEPT = "application/vnd.pypi.simple.v1+json, text/html;q=0.5"


@dataclass(frozen=True)
class File:
    url: str
    package: str
    version: Version
    tags: frozenset[tags.Tag] | None
    """None for a source archive."""
    uploaded: str | None = None
    requires_python: str | None = None
    yanked: bool = False

    def suits(self, python: str) -> bool:
        """Whether it installs on this Python series, on a Linux of this architecture."""
        with contextlib.suppress(InvalidSpecifier):
            if f"{python}.99" not in SpecifierSet(self.requires_python or ""):
                return False
        return self.tags is None or any(_fits(tag, int(python.split(".")[1])) for tag in self.tags)


def _fits(tag: tags.Tag, minor: int) -> bool:
    if tag.platform != "any" and not re.fullmatch(rf"(many)?linux.*_{platform.machine()}", tag.platform):
        return False
    if tag.abi == "abi3":
        return int(tag.interpreter[3:] or 0) <= minor
    # `py3.10` is read as py3 and as 10: see k2_wheels.correct_wheel.
    return tag.interpreter in ("py3", f"py3{minor}", f"cp3{minor}") and not tag.abi.endswith("t")


def file_name(url: str) -> str:
    return unquote(url.partition("#")[0].rpartition("/")[2])


def all_files(package: str, find_links: Sequence[str] = ()) -> list[File]:
    """From every place where an install would look."""
    settings = PipSettings.load()
    indexes = [] if settings.no_index else index_urls()
    found = [file for index in indexes for file in in_index(index, package)]
    return found + [file for source in (*find_links, *settings.find_links) for file in on_page(source, package)]


def in_index(index: str, package: str) -> list[File]:
    return on_page(f"{index.rstrip('/')}/{canonicalize_name(package)}/", package, may_be_absent=True)


def on_page(source: str, package: str, *, may_be_absent: bool = False) -> list[File]:
    """``source`` is a folder, or a page of links or of the simple API's JSON."""
    path = Path(unquote(source.removeprefix("file://")) if source.startswith("file:") else source)
    if source.startswith("file:") or "://" not in source:
        if may_be_absent and (path / "index.html").exists():
            path = path / "index.html"
        if path.is_dir() or (may_be_absent and not path.exists()):
            return list(_files(({"url": file.absolute().as_uri()} for file in path.glob("*")), "", package))
        source = path.absolute().as_uri()
    try:
        context = ssl.create_default_context(cafile=PipSettings.load().variables().get("SSL_CERT_FILE"))
        with urllib.request.urlopen(_request(source), timeout=60, context=context) as response:
            page = response.read().decode("utf-8", "replace")
        entries = json.loads(page)["files"] if page.lstrip().startswith("{") else _anchors(page)
    except (OSError, KeyError, ValueError, http.client.HTTPException) as error:
        if may_be_absent and isinstance(error, urllib.error.HTTPError) and error.code in (403, 404):
            return []
        raise Unreachable(f"could not download {package}'s list of wheels: {error}") from None
    return list(_files(entries, source, package))


def _request(url: str) -> urllib.request.Request:
    """urllib would take a password in the URL for a port."""
    request, parts = urllib.request.Request(without_credentials(url), headers={"Accept": _ACCEPT}), urlsplit(url)
    if parts.username:
        token = base64.b64encode(unquote(f"{parts.username}:{parts.password or ''}").encode()).decode()
        request.add_unredirected_header("Authorization", f"Basic {token}")
    return request


def _anchors(page: str) -> Iterator[dict[str, str]]:
    """Under the JSON form's names."""
    for anchor in re.findall(r"""<a\s((?:"[^"]*"|'[^']*'|[^'">])*)>""", page, re.I):
        pairs = re.findall(r"""(?:data-)?([\w-]+)(?:=(?:"([^"]*)"|'([^']*)'))?""", anchor)
        entry = {name: html.unescape(double or single) or name for name, double, single in pairs}
        yield {**entry, "url": entry.get("href", "")}


def _files(entries: Iterable[dict[str, str]], base: str, package: str) -> Iterator[File]:
    for entry in entries:
        url = urljoin(base, entry["url"])
        name = file_name(url)
        with contextlib.suppress(ValueError):
            if name.endswith(".whl"):
                owner, version, _, wheel_tags = parse_wheel_filename(name)
            else:
                (owner, version), wheel_tags = parse_sdist_filename(name), None
            if owner == canonicalize_name(package):
                facts = entry.get("upload-time"), entry.get("requires-python"), bool(entry.get("yanked"))
                yield File(url, owner, version, wheel_tags, *facts)
