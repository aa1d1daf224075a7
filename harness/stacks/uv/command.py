"""Runs uv, with pip's settings."""

from __future__ import annotations

import contextlib
import functools
import os
import re
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from uv import find_uv_bin

from harness.common.errors import NotRun
from harness.common.files import redact_file
from harness.common.redaction import redact, remember_urls
from harness.common.system.processes import Child, read_log
from harness.stacks.cache import SEARCH, SEARCH_DOWNLOADS, cache_folder, digest
from harness.stacks.uv.build_log import first_error
from harness.stacks.uv.index_credentials import without_name
from harness.stacks.uv.pip_settings import PipSettings

OFFLINE = "HARNESS_OFFLINE"
# uv also "fails to download" a corrupt wheel, which is that release's own fault.
_UNREACHABLE = re.compile(
    r"Failed to fetch|error (sending request|decoding response)|HTTP status|[Nn]etwork (connectivity|timeout|was dis)"
)
# These would silently change what a spec resolves to.
_DROPPED = ("UV_PYTHON", "UV_TORCH_BACKEND", "UV_EXCLUDE_NEWER", "UV_CONSTRAINT", "UV_OVERRIDE", "PYTHONPATH")


class Unreachable(NotRun):
    """An index or a file could not be downloaded."""


class BuildFailed(NotRun):
    """A package's own build ended with an error."""


def uv(*arguments: object, log: Path | None = None, watch: Callable[[str], None] | None = None) -> str:
    """Run uv and return what it printed. Raises :class:`NotRun` with the cause of a failure.

    The output is kept in ``log``, if there is one. ``watch`` is given its end about once a second.
    """
    variables = PipSettings.load().variables()
    if "UV_EXTRA_INDEX_URL" in variables:
        # pip takes the best wheel of a version from any index, and uv only from the first that has the
        # version. A partial mirror would then hand it a lesser wheel, so the main index goes first.
        variables["UV_EXTRA_INDEX_URL"] = (
            f"{_main_index({**os.environ, **variables})} {variables['UV_EXTRA_INDEX_URL']}"
        )
    return _call(arguments, variables, log, watch)


def planned_installs(*arguments: object) -> list[str]:
    """List, as requirements, what ``uv pip install`` would add to an environment with these arguments."""
    plan = uv("pip", "install", "--dry-run", *arguments)
    return [line[3:].strip() for line in plan.splitlines() if line.startswith(" + ")]


def index_urls() -> list[str]:
    """List the main index, then the extra ones."""
    variables = {**os.environ, **PipSettings.load().variables()}
    extra = [*variables.get("UV_INDEX", "").split(), *variables.get("UV_EXTRA_INDEX_URL", "").split()]
    return [without_name(url) for url in (_main_index(variables), *extra) if url]


def _main_index(variables: dict[str, str]) -> str:
    return without_name(variables.get("UV_DEFAULT_INDEX", "")) or variables.get("UV_INDEX_URL") or _default_index()


@functools.cache
def _default_index() -> str:
    asked = ("pip", "compile", os.devnull, "--emit-index-url", "--no-header", "--offline", "--python", sys.executable)
    found = re.search(r"^--index-url (\S+)", _call(asked, {}), re.M)
    if not found:
        return ""
    return found[1]


def _call(
    arguments: Sequence[object],
    variables: dict[str, str],
    log: Path | None = None,
    watch: Callable[[str], None] | None = None,
) -> str:
    env = {name: value for name, value in os.environ.items() if name not in _DROPPED}
    env["UV_NO_WRAP"] = "1"  # we read its messages, and a long path would break their lines
    if SEARCH.limit_bytes is not None:  # the limit cannot hold in a cache that others use too
        env.update(_own_cache())
    with tempfile.TemporaryDirectory(prefix="harness-") as folder:
        output = log or Path(folder, "log")
        # Run in an empty folder, so that uv does not pick up the constraints of the user's project.
        command = [find_uv_bin(), "--color=never", "--no-progress", "--directory", folder, *map(str, arguments)]
        remember_urls([*command, *variables.values()])
        with Child(command, output, env={**env, **variables}) as child:
            while (code := child.wait(1)) is None:
                if watch:
                    watch(read_log(output))
        text = output.read_text("utf-8", "replace")  # all of it: a compiler's first error may be far from the end
    if log:
        redact_file(log)
    if code:
        raise _failure(redact(text), log)
    return text


def _own_cache() -> dict[str, str]:
    """Give uv a cache inside ours, unless that is another user's. It is private, since uv keeps whole URLs there."""
    folder = cache_folder() / SEARCH_DOWNLOADS
    with contextlib.suppress(OSError):
        folder.mkdir(0o700, parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        return {}
    return {"UV_CACHE_DIR": str(folder)}


def _failure(output: str, log: Path | None) -> NotRun:
    cause = re.split(r"(?m)^\s*(?:error:|\u00d7)", output, maxsplit=1)[-1]
    explanation = " ".join(cause.split())[:1500]
    if "build backend returned an error" in " ".join(output.split()):
        if not log:
            log = new_log(f"build-{digest(output)}")
            log.write_text(output, "utf-8")
        named = re.findall(r"Failed to build `(.*?)`", output) or re.findall(r"(?m)^ *Building (\S+)", output)
        what = named[0] if named else "a package"
        return BuildFailed(f"could not build {what}: {first_error(output) or explanation} (the whole log is {log})")
    if _UNREACHABLE.search(explanation) and "404 Not Found" not in explanation:
        return Unreachable(f"could not download: {explanation}")
    return NotRun(f"could not install: {explanation}")


def new_log(name: str) -> Path:
    """Create an empty build log in the cache, where it outlasts a failure. It replaces any log of that name."""
    path = cache_folder() / "build-logs" / f"{name}.log"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.touch(0o600)  # until it is redacted
    return path


def source_options(
    find_links: Sequence[str] = (), index_options: Sequence[str] = (), of_a_file: Sequence[str] = ()
) -> list[str]:
    """Give uv's options for every place that packages may come from."""
    settings = PipSettings.load()
    options = list(of_a_file)
    if of_a_file:  # pip takes the best version from any index
        options.append("--index-strategy=unsafe-best-match")
    for link in (*find_links, *settings.find_links):
        if "://" not in link:
            link = os.path.abspath(link)
        options.append(f"--find-links={link}")
    if settings.no_index:
        index_options = ["--no-index"]
    return list(dict.fromkeys([*options, *index_options]))


def redact_origins(folder: Path) -> None:
    """Hide the secrets in the URLs that uv has noted beside the packages that it installed in a folder."""
    for path in folder.rglob("*.dist-info/direct_url.json"):
        redact_file(path)


def requirements_file(folder: Path, requirements: Sequence[str], name: str = "requirements") -> Path:
    """Write a requirements file. Paths become URLs, so that their spaces survive."""
    path = folder / f"{name}.txt"
    lines = (Path(text).as_uri() if text.startswith("/") else text for text in requirements)
    path.write_text("".join(f"{line}\n" for line in lines), "utf-8")
    return path
