"""Choosing k2's wheel ourselves: a resolver cannot see which CUDA it was built for."""

from __future__ import annotations

import base64
import contextlib
import html
import http.client
import platform
import re
import ssl
import urllib.request
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote, urljoin, urlsplit

from packaging.specifiers import SpecifierSet
from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import Version

from harness.errors import NotRun
from harness.stacks.pip_settings import PipSettings
from harness.stacks.spec import LATEST, Spec, pin, without_credentials
from harness.stacks.torch_builds import default_cuda
from harness.stacks.uv import Unreachable

LAST_ON_DEFAULT_INDEX = Version("1.23.4")
_OWN_PAGES = "https://k2-fsa.github.io/k2/{}.html"


def k2_requirement(spec: Spec, python: str) -> str | None:
    """``python`` is a series, such as 3.10."""
    if not spec.k2:
        return None
    if not spec.torch or spec.torch == LATEST:
        return pin("k2", spec.k2)
    torch = Version(spec.torch)
    local = re.sub(r"^cu(\d+)(\d)$", r"\1.\2", torch.local or "")
    cuda = spec.cuda or local or default_cuda(spec.torch) or "cpu"
    is_old_release = spec.k2 != LATEST and Version(spec.k2) <= LAST_ON_DEFAULT_INDEX and "dev" not in spec.k2
    if is_old_release and cuda == default_cuda(spec.torch):
        return pin("k2", spec.k2)
    settings = PipSettings.load()
    pages = [] if settings.no_index else [_OWN_PAGES.format("cpu" if cuda == "cpu" else "cuda")]
    for source in (*spec.find_links, *settings.find_links, *pages):
        wheel = choose_wheel(_links(source), k2=spec.k2, python=python, torch=torch.public, cuda=cuda)
        if wheel:
            return f"k2 @ {wheel}"
    raise NotRun(f"no k2 {spec.k2} is built for Python {python}, torch {spec.torch} and CUDA {cuda} on this platform")


def choose_wheel(urls: Iterable[str], *, k2: str, python: str, torch: str, cuda: str) -> str | None:
    """The newest that fits all four. Their versions read ``1.24.4.dev20240223+cuda12.1.torch2.2.1``."""
    build = re.compile(re.escape("cpu" if cuda == "cpu" else f"cuda{cuda}") + r"\.torch([\d.]+)")
    torch_wanted = SpecifierSet(pin("", torch))
    fitting = []
    for url in urls:
        with contextlib.suppress(InvalidWheelFilename):
            name, version, _, tags = parse_wheel_filename(_file_name(url))
            built = build.fullmatch(version.local or "")
            runs_here = any(
                tag.interpreter == "cp" + python.replace(".", "")
                and not tag.abi.endswith("t")
                and re.search(rf"linux.*_{platform.machine()}$", tag.platform)
                for tag in tags
            )
            wanted = k2 in (LATEST, str(version)) or f"{version.public}.".startswith(f"{k2}.")
            if name == "k2" and built and built[1] in torch_wanted and runs_here and wanted:
                fitting.append((Version(built[1]), version, url))
    return max(fitting)[2] if fitting else None


def correct_wheel(urls: Sequence[str], python: str) -> str | None:
    """Among the default index's wheels, which are all tagged for any platform.

    Those of 1.23.3 and 1.23.4 are tagged ``py3.10`` and so on, which installers read as any
    Python 3. None where the tags are sound and uv can choose.
    """
    tags = {url: re.search(r"-py(3\.?\d+)-none-any\.whl$", _file_name(url)) for url in urls}
    if not urls or not all(tags.values()):
        return None
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        raise NotRun("this k2 is built for x86-64 Linux only, whatever its wheel says")
    for url, tag in tags.items():
        if tag and tag[1].replace(".", "") == python.replace(".", ""):
            return url if "." in tag[1] else None
    raise NotRun(f"this k2 has no wheel for Python {python}")


def _file_name(url: str) -> str:
    return unquote(url.partition("#")[0].rpartition("/")[2])


def _request(url: str) -> urllib.request.Request:
    """urllib would take a password in the URL for a port."""
    request, parts = urllib.request.Request(without_credentials(url)), urlsplit(url)
    if parts.username:
        token = base64.b64encode(unquote(f"{parts.username}:{parts.password or ''}").encode()).decode()
        request.add_unredirected_header("Authorization", f"Basic {token}")
    return request


def _links(source: str) -> Iterator[str]:
    path = Path(unquote(source.removeprefix("file://")) if source.startswith("file:") else source)
    if "://" not in str(path) and path.is_dir():
        yield from (wheel.absolute().as_uri() for wheel in path.glob("k2-*.whl"))
        return
    url = source if "://" in source else path.absolute().as_uri()
    try:
        context = ssl.create_default_context(cafile=PipSettings.load().variables().get("SSL_CERT_FILE"))
        with urllib.request.urlopen(_request(url), timeout=60, context=context) as response:
            page = response.read().decode("utf-8", "replace")
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise Unreachable(f"could not download k2's list of wheels: {error}") from None
    yield from (urljoin(url, html.unescape(link)) for link in re.findall(r"""href=["']([^"']+)""", page))
