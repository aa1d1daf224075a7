"""Reads a project's dependencies from its ``pyproject.toml``, or leaves that to its build backend."""

from __future__ import annotations

from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from harness.common.packages import canonical
from harness.stacks.files.contents import Contents, Table

FOR_A_BACKEND = ("setup.py", "setup.cfg", "pyproject.toml")


def add_project(contents: Contents, document: Table, path: Path) -> None:
    project, tools = document.get("project", {}), document.get("tool", {})
    if pythons := project.get("requires-python"):
        contents.pythons.append(SpecifierSet(pythons))
    if "dependencies" in tools.get("poetry", {}) and "dependencies" not in project:
        _add_poetry(contents, tools["poetry"])
    elif project and "dependencies" not in project.get("dynamic", ()):
        _add_dependencies(contents, project.get("dependencies", ()), tools)
    elif not project and path.with_name("setup.py").exists():
        contents.options.append(str(path.with_name("setup.py").resolve()))
    elif path.name in FOR_A_BACKEND:
        contents.options.append(str(path.resolve()))
    else:
        raise ValueError("only a build tells its dependencies, and for that it must be called pyproject.toml")


def _add_dependencies(contents: Contents, dependencies: list[str], tools: Table) -> None:
    """Add the standard list, with the sources that uv's or Poetry's table gives its packages."""
    uv = tools.get("uv", {})
    indexes = {index.get("name"): index["url"] for index in uv.get("index", ())}
    contents.add_indexes(index["url"] for index in uv.get("index", ()) if not index.get("explicit"))
    contents.add_indexes(filter(None, [uv.get("index-url"), *uv.get("extra-index-url", ())]))
    contents.sources += [f"--find-links={contents.location(link)}" for link in uv.get("find-links", ())]
    contents.constraints += uv.get("constraint-dependencies", ())
    contents.overrides += uv.get("override-dependencies", ())
    sources = {canonical(name): source for name, source in uv.get("sources", {}).items()}
    for text in dependencies:
        requirement = Requirement(text)
        contents.add(text)
        for source in _as_list(sources.get(canonical(requirement.name), [])):
            if source.get("workspace"):
                raise ValueError(f"{requirement.name} is in its workspace; pass its uv.lock")
            if "extra" not in source and "group" not in source:
                requirement.url = contents.url_in(source)
                if requirement.url:
                    requirement.specifier = SpecifierSet()
                contents.add(str(requirement), source.get("marker"), indexes.get(source.get("index", "")))
    if "poetry" in tools:
        _add_poetry(contents, tools["poetry"])


def _add_poetry(contents: Contents, poetry: Table) -> None:
    from poetry.core.factory import Factory  # few commands need it

    sources = [source for source in poetry.get("source", ()) if "url" in source]
    indexes = {source["name"]: source["url"] for source in sources}
    contents.add_indexes(source["url"] for source in sources if source.get("priority") != "explicit")
    for name, constraints in poetry.get("dependencies", {}).items():
        if name.lower() == "python":
            contents.pythons = poetry_pythons(constraints)
            continue
        for constraint in _as_list(constraints):
            if isinstance(constraint, dict) and not constraint.keys() & {"version", "git", "url", "path", "file"}:
                constraint = {**constraint, "version": "*"}
            dependency = Factory.create_dependency(name, constraint, root_dir=contents.folder.resolve())
            if "||" in str(dependency.constraint):  # the standard has no "or", and a resolver wants the newest
                dependency.constraint = str(dependency.constraint).rpartition("||")[2]
            if not dependency.is_optional():
                contents.add(str(Requirement(dependency.to_pep_508())), index=indexes.get(dependency.source_name))


def poetry_pythons(text: str) -> list[SpecifierSet]:
    """Write Poetry's range of Pythons as the standard does."""
    from poetry.core.constraints.version import parse_constraint

    ranges = [part.strip() for part in str(parse_constraint(text)).split("||")]
    return [SpecifierSet(f"=={part}.*" if part[0].isdigit() else part) for part in ranges if part != "*"]


def _as_list(value: Table | list[Table]) -> list[Table]:
    if isinstance(value, list):
        return value
    return [value]
