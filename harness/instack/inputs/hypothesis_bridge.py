"""A generator as a Hypothesis strategy."""

from __future__ import annotations

from typing import Callable, TypeVar

from hypothesis import strategies as st

from harness.instack.inputs.draw import Draw

T = TypeVar("T")


def strategy(generate: Callable[[Draw], T]) -> st.SearchStrategy[T]:
    @st.composite
    def generated(draw: st.DrawFn) -> T:
        return generate(Draw(lambda low, high: draw(st.integers(low, high))))

    return generated()
