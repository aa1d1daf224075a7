"""Runs uv, with pip's settings."""

from __future__ import annotations

import functools
import logging
import os
import re
import shlex
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from uv import find_uv_bin

from harness.common.errors import NotRun
from harness.common.system.processes import Child, read_log
from harness.stacks.pip_settings import PipSettings
from harness.stacks.spec import without_credentials

_log = logging.getLogger(__name__)
# uv also "fails to download" a corrupt wheel, which is that release's own fault.
_UNREACHABLE = re.compile(
    r"Failed to fetch|error (sending request|decoding response)|HTTP status|[Nn]etwork (connectivity|timeout|was dis)"
)
# These would change what a spec resolves to, behind its back.
_DROPPED = ("UV_PYTHON", "UV_TORCH_BACKEND", "UV_EXCLUDE_NEWER", "UV_CONSTRAINT", "UV_OVERRIDE", "PYTHONPATH")


class Unreachable(NotRun):
    """An index or a file could not be downloaded."""


def uv(*arguments: object) -> str:
    """Run uv and return what it printed. Raises :class:`NotRun` with uv's own explanation."""
    variables = PipSettings.load().variables()
    if "UV_EXTRA_INDEX_URL" in variables:
        # pip takes the best wheel of a version from any index, and uv only from the first that has the
        # version. A partial mirror would then hand it a lesser wheel, so the main index goes first.
        variables["UV_EXTRA_INDEX_URL"] = (
            f"{_main_index({**os.environ, **variables})} {variables['UV_EXTRA_INDEX_URL']}"
        )
    return _call(arguments, variables)


def index_urls() -> list[str]:
    """List the main index, then the extra ones."""
    variables = {**os.environ, **PipSettings.load().variables()}
    extra = [*variables.get("UV_INDEX", "").split(), *variables.get("UV_EXTRA_INDEX_URL", "").split()]
    return [re.sub(r"^[\w-]+=", "", url) for url in (_main_index(variables), *extra) if url]


def _main_index(variables: dict[str, str]) -> str:
    return variables.get("UV_DEFAULT_INDEX") or variables.get("UV_INDEX_URL") or _default_index()


@functools.cache
def _default_index() -> str:
    asked = ("pip", "compile", os.devnull, "--emit-index-url", "--no-header", "--offline", "--python", sys.executable)
    found = re.search(r"^--index-url (\S+)", _call(asked, {}), re.M)
    return found[1] if found else ""


def _call(arguments: Sequence[object], variables: dict[str, str]) -> str:
    env = {name: value for name, value in os.environ.items() if name not in _DROPPED}
    with tempfile.TemporaryDirectory(prefix="harness-") as folder:
        log = Path(folder, "log")
        # Run elsewhere, so that a project in the working folder lends us none of its constraints.
        command = [find_uv_bin(), "--color=never", "--no-progress", "--directory", folder, *map(str, arguments)]
        _log.info("running %s", without_credentials(shlex.join(["uv", *map(str, arguments)])))
        with Child(command, log, env={**env, **variables}) as child:
            code = child.wait()
        output = read_log(log)
    if code == 0:
        return output
    cause = re.split(r"(?m)^\s*(?:error:|\u00d7)", output, maxsplit=1)[-1]
    explanation = without_credentials(" ".join(cause.split()))[:1500]
    if _UNREACHABLE.search(explanation) and "404 Not Found" not in explanation:
        raise Unreachable(f"could not download: {explanation}")
    raise NotRun(f"could not install: {explanation}")


def source_options(find_links: Sequence[str] = (), index_options: Sequence[str] = ()) -> list[str]:
    settings = PipSettings.load()
    links = [link if "://" in link else os.path.abspath(link) for link in (*find_links, *settings.find_links)]
    options = [f"--find-links={link}" for link in links]
    return [*options, *(["--no-index"] if settings.no_index else index_options)]


def requirements_file(folder: Path, requirements: Sequence[str], name: str = "requirements") -> Path:
    """Write a requirements file. Paths become URLs, so that their spaces survive."""
    path = folder / f"{name}.txt"
    lines = (Path(text).as_uri() if text.startswith("/") else text for text in requirements)
    path.write_text("".join(f"{line}\n" for line in lines), "utf-8")
    return path
