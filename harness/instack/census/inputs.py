"""Describes the arrays that a check is given, and draws them."""

from __future__ import annotations

import dataclasses
import functools
from dataclasses import dataclass
from typing import Any, Callable

import numpy as np

Random = np.random.RandomState


@dataclass(frozen=True)
class Input:
    """An argument that is drawn from NumPy's generator. An array reaches the call as a tensor on the target."""

    label: str
    draw: Callable[[Random], Any]
    has_gradient: bool = True
    """Of floats. Other types never have one."""
    is_parameter: bool = False
    shape: tuple[int, ...] = ()

    def __repr__(self) -> str:
        return self.label

    @property
    def constant(self) -> Input:
        """The same values, with no gradient."""
        return dataclasses.replace(self, has_gradient=False)

    def then(self, what: str, change: Callable[[Any], Any]) -> Input:
        """Pass the values through a function, which ``what`` names in a failure's message."""
        return dataclasses.replace(self, label=f"{what} {self.label}", draw=lambda random: change(self.draw(random)))

    def with_some(self, *values: float, share: float = 0.3) -> Input:
        """Put these values at a share of the places."""

        def draw(random: Random) -> Any:
            array = self.draw(random)
            return np.where(random.random_sample(array.shape) < share, random.choice(values, array.shape), array)

        return dataclasses.replace(self, label=f"{self.label} with some {list(values)}", draw=draw)


def normal(*shape: int, scale: float = 1, mean: float = 0) -> Input:
    label = f"normal{list(shape)}" + f" * {scale:g}" * (scale != 1) + f" + {mean:g}" * (mean != 0)
    return Input(label, lambda random: random.normal(mean, scale, shape), shape=shape)


def uniform(low: float, high: float, *shape: int) -> Input:
    label = f"uniform{list(shape)} in [{low:g}, {high:g})"
    return Input(label, lambda random: random.uniform(low, high, shape), shape=shape)


def integers(low: int, high: int, *shape: int, dtype: str = "int64") -> Input:
    label = f"{dtype}{list(shape)} in [{low}, {high})"
    return Input(label, lambda random: random.randint(low, high, shape, np.int64).astype(dtype), shape=shape)


def halves(*shape: int, limit: int = 3) -> Input:
    """Give multiples of a half, which have ties and zeros, and lie on the kinks of most functions."""
    label = f"halves{list(shape)} in [-{limit}, {limit}]"
    return Input(label, lambda random: random.randint(-2 * limit, 2 * limit + 1, shape) / 2, shape=shape)


def distinct(*shape: int) -> Input:
    """Give floats with no ties. In half precision that holds up to 512 of them."""
    size = int(np.prod(shape))
    return Input(f"distinct{list(shape)}", lambda random: (random.permutation(size).reshape(shape) - size // 2) / 64)


def mask(*shape: int, share: float = 0.4) -> Input:
    return Input(f"bool{list(shape)}", lambda random: random.random_sample(shape) < share, shape=shape)


def weights(*shape: int) -> Input:
    """Give an ``nn.Parameter`` that keeps a layer's output at the size of its input."""
    scale = float(np.prod(shape[1:])) ** -0.5
    return dataclasses.replace(normal(*shape, scale=scale), label=f"weights{list(shape)}", is_parameter=True)


def fixed(values: Any, dtype: str | None = None) -> Input:
    array = np.array(values, dtype)
    return Input(str(array.tolist()) if array.size < 20 else f"{array.dtype}{list(array.shape)}", lambda _: array)


def representable(array: Any, *, half: bool) -> Any:
    """Round floats to what float32 holds, or both half types, so that the target and the reference start equal."""
    single = np.array(array, np.float32)
    if half:
        single = (single.reshape(-1).view(np.uint32) & np.uint32(0xFFFF0000)).view(np.float32).reshape(single.shape)
        limited = np.where(np.isfinite(single), np.clip(single, -(2**15), 2**15), single)
        single = np.where(np.abs(single) < 2**-14, 0, limited)
    return single.astype(np.float64)


@functools.lru_cache(maxsize=256)
def cotangent(shape: tuple[int, ...], position: int, half: bool) -> Any:
    """Give the gradient that flows back into a call's output at this position."""
    return representable(np.random.RandomState(position).normal(size=shape), half=half)
