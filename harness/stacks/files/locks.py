"""Reads the locks of uv, Poetry, PDM and Pipenv, and the standard ``pylock.toml``."""

from __future__ import annotations

import collections
import re
import tempfile
from pathlib import Path

from packaging.specifiers import SpecifierSet

from harness.common._toml import tomllib
from harness.common.errors import NotRun
from harness.common.packages import canonical
from harness.stacks.files.contents import Contents, Table
from harness.stacks.files.projects import poetry_pythons
from harness.stacks.uv.command import uv

_IN_A_SET = re.compile(r"""(['"])([\w.-]+)\1 in (dependency_groups|extras)""")
_ALWAYS, _NEVER = "python_version >= '3'", "python_version < '3'"


def add_lock(contents: Contents, document: Table, text: str) -> None:
    contents.is_lock = True
    metadata = document.get("metadata", {})
    if "packages" in document:
        _add_pylock(contents, document)
    elif "content_hash" in metadata or "lock_version" in metadata:
        _add_pdm(contents, document)
    elif metadata:
        _add_poetry(contents, document)
    else:
        _add_pylock(contents, _exported_by_uv(document, text, contents.folder))


def _add_package(
    contents: Contents, entry: Table, url: str | None, marker: str | None, index: str | None = None
) -> None:
    if url:
        contents.add(f"{entry['name']} @ {url}", marker)
    else:
        contents.add(f"{entry['name']}=={entry['version']}", marker, index)


def _add_pylock(contents: Contents, document: Table) -> None:
    def chosen(test: re.Match[str]) -> str:
        is_default = test[3] == "dependency_groups" and test[2] in document.get("default-groups", ())
        return _ALWAYS if is_default else _NEVER

    if pythons := document.get("requires-python"):
        contents.pythons.append(SpecifierSet(pythons))
    for entry in document["packages"]:
        place = entry.get("directory") or entry.get("archive") or {}
        if vcs := entry.get("vcs"):
            place = {"git": vcs["url"], "rev": vcs["commit-id"], "subdirectory": vcs.get("subdirectory")}
        for wheel in entry.get("wheels", ())[:1]:
            if "path" in wheel:
                contents.sources.append(f"--find-links={contents.location(str(Path(wheel['path']).parent))}")
        index = entry.get("index")
        marker = _IN_A_SET.sub(chosen, entry.get("marker", ""))
        _add_package(contents, entry, contents.url_in(place), marker, index)


def _exported_by_uv(document: Table, text: str, folder: Path) -> Table:
    """Have uv say what ``uv sync`` would install. A lock that lies apart from its project gives its dependencies."""
    own = [entry for entry in document["package"] if "." in entry.get("source", {}).values()]
    project, options = f'[project]\nname = "{own[0]["name"] if own else "workspace"}"\nversion = "0"', []
    if (folder / "pyproject.toml").exists():
        project = (folder / "pyproject.toml").read_text("utf-8-sig")
    else:
        options.append("--no-emit-project")
    with tempfile.TemporaryDirectory(prefix="harness-") as scratch:
        Path(scratch, "uv.lock").write_text(text, "utf-8")
        Path(scratch, "pyproject.toml").write_text(project, "utf-8")
        exported = Path(scratch, "pylock.toml")
        try:
            uv("export", "--frozen", "--quiet", f"--project={scratch}", f"--output-file={exported}", *options)
        except NotRun as obstacle:
            raise ValueError(str(obstacle).removeprefix("could not install: ")) from None
        return tomllib.loads(exported.read_text("utf-8"))


def _add_poetry(contents: Contents, document: Table) -> None:
    contents.pythons = poetry_pythons(document["metadata"].get("python-versions", "*"))
    inherited = _markers_of_callers(document["package"])
    for entry in document["package"]:
        if entry.get("optional"):  # only an extra asks for it
            continue
        marker = entry.get("markers")
        if isinstance(marker, dict):  # one for each group that has any
            marker = _any_of([marker.get(group) for group in entry.get("groups", marker)])
        elif "groups" not in entry:
            marker = marker or inherited.get(canonical(entry["name"]))
        source = entry.get("source", {})
        url = index = None
        if source.get("type") == "legacy":
            index = source["url"]
        elif source.get("type") == "git":
            url = contents.url_in({**source, "git": source["url"], "rev": source.get("resolved_reference")})
        else:
            url = contents.url_in(source)
        _add_package(contents, entry, url, marker, index)


def _markers_of_callers(entries: list[Table]) -> dict[str, str | None]:
    """Work out where each package is needed. Before Poetry 2, only those that need it have markers."""
    markers: dict[str, list[str | None]] = collections.defaultdict(list)
    for entry in entries:
        for name, edges in entry.get("dependencies", {}).items():
            for edge in edges if isinstance(edges, list) else [edges]:
                marker = edge.get("markers") if isinstance(edge, dict) else None
                markers[canonical(name)].append(marker and re.sub(r'extra == "[^"]*"', _ALWAYS, marker))
    return {name: _any_of(own) for name, own in markers.items()}


def _any_of(markers: list[str | None]) -> str | None:
    if not all(markers):
        return None
    return " or ".join(f"({marker})" for marker in markers)


def _add_pdm(contents: Contents, document: Table) -> None:
    targets = document["metadata"].get("targets", ())
    contents.pythons = [SpecifierSet(target["requires_python"]) for target in targets]
    for entry in document["package"]:
        _add_package(contents, entry, contents.url_in(entry), entry.get("marker"))


def add_pipfile_lock(contents: Contents, document: Table) -> None:
    contents.is_lock = True
    if series := document["_meta"].get("requires", {}).get("python_version"):
        contents.pythons.append(SpecifierSet(f"=={series}.*"))
    indexes = {source["name"]: source["url"] for source in document["_meta"].get("sources", ())}
    for name, entry in document.get("default", {}).items():
        package = {"name": name, "version": entry.get("version", "").removeprefix("==")}
        _add_package(contents, package, contents.url_in(entry), entry.get("markers"), indexes.get(entry.get("index")))
