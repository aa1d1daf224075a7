"""Says whether a wheel has a module, a name in one, or a keyword or attribute of that. No code of it is run."""

from __future__ import annotations

import ast
import re
import warnings
from collections.abc import Iterator

from harness.commands.doctor.facts.wheel import Wheel
from harness.commands.doctor.kinds.cause import Use

_MOST_SCANNED = 15 * 2**20
"""The most bytes of Python to download in search of a definition."""
_STAR_DEPTH = 1
_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
_seen_in: dict[tuple[str, str], list[str]] = {}
"""The files in which a package last defined a name. The next release is likely to have it there too."""


def has(wheel: Wheel, use: Use) -> bool:
    path = use.module.replace(".", "/")
    if not use.name:
        return _has_module(wheel, path)
    if use.member:
        return any(_takes(wheel, definition, use.member) for _, definition in definitions(wheel, use.name))
    return _has_module(wheel, f"{path}/{use.name}") or _binds(wheel, path, use.name, _STAR_DEPTH)


def definitions(wheel: Wheel, name: str, under: str = "") -> list[tuple[str, _Definition]]:
    """Find each function or class of this name, with its file, whose path begins with ``under``."""
    key = wheel.release.package, f"{under}:{name}"
    sources = [file for file in wheel.sizes if file.startswith(under) and file.endswith(".py")]
    if sum(wheel.sizes[file] for file in sources) > _MOST_SCANNED:
        sources = []
    for files in (wheel.sizes.keys() & _seen_in.get(key, []), sources):
        if found := [(file, node) for file in files for node in _defined_in(wheel.text(file), name)]:
            _seen_in[key] = [file for file, _ in found]
            return found
    return []


def _defined_in(source: str, name: str) -> Iterator[_Definition]:
    if name in source and re.search(rf"(?:def|class) {name}\b", source):
        for node in ast.walk(_parsed(source)):
            if isinstance(node, _Definition) and node.name == name:
                yield node


def _parsed(source: str) -> ast.Module:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return ast.parse(source)
        except (SyntaxError, ValueError, RecursionError):
            return ast.Module([], [])


def _has_module(wheel: Wheel, path: str) -> bool:
    return any(file.startswith((f"{path}.", f"{path}/")) for file in wheel.sizes)


def _binds(wheel: Wheel, path: str, name: str, depth: int) -> bool:
    """Say whether a module defines or imports a name, or lists it as a lazy module does."""
    for file in wheel.sizes.keys() & {f"{path}.py", f"{path}.pyi", f"{path}/__init__.py", f"{path}/__init__.pyi"}:
        source = wheel.text(file)
        if name not in source and "import *" not in source:
            continue
        for node in _outside_definitions(_parsed(source)):
            if _name_of(node) == name or (isinstance(node, ast.List) and name in map(_text_of, node.elts)):
                return True
            if isinstance(node, ast.ImportFrom) and node.names[0].name == "*":
                parts = list(filter(None, (node.module or "").split(".")))
                if node.level:
                    parts = [*file.split("/")[: -node.level], *parts]
                if _passes_on(wheel, "/".join(parts), name, depth):
                    return True
    return False


def _outside_definitions(node: ast.AST) -> Iterator[ast.AST]:
    """Walk a module without entering its functions and classes, whose names are not the module's."""
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.Attribute):
            yield child
        if not isinstance(child, _Definition):
            yield from _outside_definitions(child)


def may_compute(wheel: Wheel, use: Use) -> bool:
    """Say whether a module's own ``__getattr__`` may supply the name, which only running it could tell."""
    path = use.module.replace(".", "/")
    sources = map(wheel.text, wheel.sizes.keys() & {f"{path}.py", f"{path}/__init__.py"})
    quoted = re.compile(rf"""["']{re.escape(use.name or "")}["']""")
    return bool(use.name and not use.member) and any(
        quoted.search(source) and "__getattr__" in map(_name_of, _outside_definitions(_parsed(source)))
        for source in sources
    )


def _passes_on(wheel: Wheel, path: str, name: str, depth: int) -> bool:
    """Say whether ``import *`` brings a name. At the end of our depth, any definition in that package counts."""
    if depth:
        return _binds(wheel, path, name, depth - 1)
    return bool(definitions(wheel, name, under=f"{path}/")) or bool(definitions(wheel, name, under=f"{path}.py"))


def _takes(wheel: Wheel, definition: _Definition, member: str) -> bool:
    """Say whether a definition has an argument or attribute. A decorator may take a keyword in its place."""
    if any(member in (_name_of(node), _text_of(node)) for node in ast.walk(definition)):
        return True
    for decorator in definition.decorator_list:
        name = ast.unparse(decorator).partition("(")[0].rpartition(".")[2]
        if name.isidentifier() and any(f'"{member}"' in wheel.text(file) for file, _ in definitions(wheel, name)):
            return True
    return False


def _text_of(node: ast.AST) -> object:
    """Give a constant's value, or an argument's name."""
    match node:
        case ast.Constant():
            return node.value
        case ast.arg():
            return node.arg
    return None


def _name_of(node: ast.AST) -> str | None:
    """Give the name that a node binds."""
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return node.name
        case ast.alias():
            return node.asname or node.name
        case ast.Name(ctx=ast.Store()):
            return node.id
        case ast.Attribute(ctx=ast.Store()):
            return node.attr
    return None
