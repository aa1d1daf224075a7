"""Symbols, with which a call is written as ordinary Python and comes out as its own source.

``torch.gather(x, 0, index)`` computes nothing here: it gives the text ``torch.gather(x, 0, index)``. Exploring runs
that text and puts the same text into a finding's script, so the script is exactly what was tried.
"""

from __future__ import annotations

import math
from typing import Any, Callable, NoReturn


def source(value: Any) -> str:
    """Write a symbol or a plain value as Python."""
    if isinstance(value, Symbol):
        return value._source
    if isinstance(value, int):  # the commonest, so soonest
        return repr(value)
    if isinstance(value, float) and not math.isfinite(value):
        return f'float("{value}")'
    if isinstance(value, str):
        return repr(value).replace("'", '"')
    if isinstance(value, list):
        return f"[{', '.join(map(source, value))}]"
    if isinstance(value, tuple):
        return f"({', '.join(map(source, value))}{',' * (len(value) == 1)})"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{source(key)}: {source(item)}" for key, item in value.items()) + "}"
    return repr(value)


def _operand(value: Any) -> str:
    text = source(value)
    is_compound = isinstance(value, Symbol) and value._is_compound
    if is_compound or text.startswith("-"):
        return f"({text})"
    return text


def _subscript(key: Any) -> str:
    if isinstance(key, tuple) and key:
        return ", ".join(map(_subscript, key))
    if key is Ellipsis:
        return "..."
    if not isinstance(key, slice):
        return source(key)
    parts = [key.start, key.stop]
    if key.step is not None:
        parts.append(key.step)
    return ":".join("" if part is None else source(part) for part in parts)


def _operator(sign: str) -> Callable[[Symbol, Any], Any]:
    return lambda left, right: Symbol(f"{_operand(left)} {sign} {_operand(right)}", is_compound=True)


def _reflected(sign: str) -> Callable[[Symbol, Any], Any]:
    return lambda right, left: Symbol(f"{_operand(left)} {sign} {_operand(right)}", is_compound=True)


class Symbol:
    """An expression. Its attributes, calls, subscripts and operators give further expressions."""

    def __init__(self, text: str, *, is_compound: bool = False) -> None:
        self._source, self._is_compound = text, is_compound

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return Symbol(f"{_operand(self)}.{name}")

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        words = [source(argument) for argument in arguments]
        words += [f"{name}={source(value)}" for name, value in keywords.items()]
        return Symbol(f"{self._source}({', '.join(words)})")

    def __getitem__(self, key: Any) -> Any:
        return Symbol(f"{_operand(self)}[{_subscript(key)}]")

    def __neg__(self) -> Any:
        return Symbol(f"-{_operand(self)}", is_compound=True)

    def __invert__(self) -> Any:
        return Symbol(f"~{_operand(self)}", is_compound=True)

    def __bool__(self) -> NoReturn:
        raise TypeError(f"{self._source} has no value yet")

    def __iter__(self) -> NoReturn:
        raise TypeError(f"{self._source} has no items yet")

    __add__, __radd__ = _operator("+"), _reflected("+")
    __sub__, __rsub__ = _operator("-"), _reflected("-")
    __mul__, __rmul__ = _operator("*"), _reflected("*")
    __truediv__, __rtruediv__ = _operator("/"), _reflected("/")
    __floordiv__, __rfloordiv__ = _operator("//"), _reflected("//")
    __mod__, __rmod__ = _operator("%"), _reflected("%")
    __pow__, __rpow__ = _operator("**"), _reflected("**")
    __matmul__, __and__, __or__, __xor__ = _operator("@"), _operator("&"), _operator("|"), _operator("^")
    __lshift__, __rshift__ = _operator("<<"), _operator(">>")
    __lt__, __le__, __gt__, __ge__ = _operator("<"), _operator("<="), _operator(">"), _operator(">=")
    __eq__, __ne__ = _operator("=="), _operator("!=")


class Tensor(Symbol):
    """A variable whose shape is known."""

    def __init__(self, name: str, shape: tuple[int, ...]) -> None:
        super().__init__(name)
        self.shape, self.ndim = shape, len(shape)


torch: Any = Symbol("torch")
F: Any = Symbol("F")
nn: Any = Symbol("nn")
k2: Any = Symbol("k2")
np: Any = Symbol("np")
numba: Any = Symbol("numba")
torchaudio: Any = Symbol("torchaudio")
INF = float("inf")
