"""Tells which operations of the census the checks call."""

from __future__ import annotations

import ast
import inspect
import json
import re
import textwrap
from collections.abc import Iterator, Mapping
from typing import Any

from harness.instack.census.check import groups
from harness.instack.ops.op import CENSUS
from tools.census.reading import calls, imported_names

FORMAT = 1
_GIVEN = {"torch": "torch", "nn": "torch.nn", "F": "torch.nn.functional", "k2": "k2"}
_OPERATORS = {
    ast.Add: ["add", "__radd__"],
    ast.Sub: ["sub", "__rsub__"],
    ast.Mult: ["mul", "__rmul__"],
    ast.Div: ["div", "__rdiv__", "__rtruediv__"],
    ast.FloorDiv: ["__floordiv__"],
    ast.Pow: ["__pow__", "__rpow__"],
    ast.BitAnd: ["__and__", "__iand__"],
    ast.BitOr: ["__or__", "__ior__"],
    ast.Invert: ["__invert__"],
    ast.Eq: ["__eq__"],
}
COMPUTE_NOTHING = re.compile(
    r"torch\.(cuda\.(?!amp\.)|backends\.|_C\.|[sg]et_num_|multiprocessing\.|utils\.tensorboard\.|overrides\."
    r"|distributed\.(?!all_reduce|broadcast))"
)
"""Calls that manage devices, threads, processes and logs. They have no answer to be held to."""
_BUILTINS = {"len": "__len__", "bool": "__bool__", "int": "__int__", "float": "__float__"}


def operations() -> dict[str, Any]:
    return json.loads(CENSUS.read_text("utf-8"))["operations"]


def computing() -> set[str]:
    return {name for name in operations() if not COMPUTE_NOTHING.match(name)}


def _with_helpers(source: str, names: Mapping[str, Any], seen: set[Any]) -> Iterator[ast.AST]:
    """Parse a call, and each function of the checks' files that it leads to."""
    tree = ast.parse(textwrap.dedent(source))
    yield tree
    for node in ast.walk(tree):
        helper = names.get(node.id) if isinstance(node, ast.Name) else None
        if inspect.isfunction(helper) and ".census." in helper.__module__ and helper not in seen:
            seen.add(helper)
            yield from _with_helpers(inspect.getsource(helper), helper.__globals__, seen)


def _by_syntax(tree: ast.AST) -> Iterator[str]:
    """Name the methods that Python calls for operators, subscripts and built-in functions."""
    for node in ast.walk(tree):
        yield from _OPERATORS.get(type(node), [])
        if isinstance(node, ast.Subscript):
            yield "__setitem__" if isinstance(node.ctx, ast.Store) else "__getitem__"
        elif isinstance(node, ast.Name) and node.id in _BUILTINS:
            yield _BUILTINS[node.id]


def checked() -> set[str]:
    """Name the operations that some check's call spells. The answers, which are NumPy's, do not count."""
    methods = {name.rpartition(".")[2]: name for name in operations() if name.split(".")[-2][0].isupper()}
    found: set[str] = set()
    for group in groups().values():
        # A tensor's method is checked by torch's checks alone, and not by its use on the way to k2.
        own = {short: name for short, name in methods.items() if name.startswith(f"{group.library}.")}
        seen: set[Any] = set()
        for spelling in {spelling for check in group.checks for spelling in check.spellings}:
            for tree in _with_helpers(spelling, group.names, seen):
                names = [name for name, _ in calls(tree, {**_GIVEN, **imported_names(tree)}, own)]
                names += [f"torch.Tensor.{name}" for name in _by_syntax(tree)]
                found.update(name for name in names if name.startswith(f"{group.library}."))
    return found
