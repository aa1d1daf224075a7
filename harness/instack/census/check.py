"""Declares a check: the spellings of a call, its answer in NumPy, and the inputs to try."""

from __future__ import annotations

import functools
import importlib
import itertools
import pkgutil
import zlib
from dataclasses import dataclass
from typing import Any, Callable, Mapping, NamedTuple, Sequence

import numpy as np

from harness.instack.census.inputs import Input, representable


class Accuracy(NamedTuple):
    """The worst error that is allowed, in units of the type's epsilon. The mean may be a quarter of it, and
    in half precision an eighth."""

    single: int
    half: int


EXACT = Accuracy(0, 0)
"""Copies, selects or counts. Its gradient may add, and is held to ``SUMS``."""
ELEMENTARY = Accuracy(16, 8)
"""Rounds a few times for each element."""
SUMS = Accuracy(128, 16)
"""Adds up to thousands of terms, in any order."""
LAYERS = Accuracy(512, 32)
"""Feeds sums into further sums, or may go through a transform, as a convolution does."""


@dataclass(frozen=True)
class Check:
    """One operation. Every spelling is tried on every sample, and must give the answer and its gradient."""

    calls: str | Sequence[str]
    """Python source, one string for each spelling. It sees the sample's names, ``torch``, ``F``, ``nn``, ``k2``,
    ``loaded``, the sample's ``parameters``, the ``Place`` as ``on``, and the names in its own file. Its last statement
    is the result; where that is an input's bare name, or a tuple with one, the call may change that input in place."""
    answer: Callable[..., Any] | None
    """Takes the sample as keywords, and gives arrays, numbers or lattices, in tuples where there are several."""
    samples: Sequence[Mapping[str, Any]]
    """Each maps names to an ``Input``, or to a plain value such as a dimension."""
    accuracy: Accuracy = ELEMENTARY
    gradient: str | None = "derived"
    """``derived`` follows the answer with ``autodiff``. ``differences`` runs it twice for each element, and so
    takes any code but only small inputs. None checks no gradient."""
    holds: Callable[..., None] | None = None
    """In place of an answer, where many are right: asserts what is true of ``(result, **sample)``."""
    floor: float = 0.0
    """The size of the terms, where they cancel and leave an answer that is zero whatever the input."""
    dtype: str | None = "float32"
    """The type of its float outputs on a target of full precision. None allows any."""
    half: bool = True
    """False where half precision cannot hold the inputs or the answer, or its rounding may cross a kink."""
    double: bool = True
    """False where the call makes float32 tensors of its own, so that float64 inputs show nothing."""
    inference: bool = True
    """False where the call cannot run under ``no_grad``."""
    strided: bool = True
    """False where the call needs contiguous inputs."""
    host_only: bool = False
    """True where the library computes it on the CPU whatever the target, so that it says nothing of a GPU."""
    since: str = "0"
    """The release of torch that brought this option, or that changed the answer on purpose."""

    @property
    def spellings(self) -> Sequence[str]:
        return [self.calls] if isinstance(self.calls, str) else self.calls

    def draw(self, sample: int, seed: int, *, half: bool) -> dict[str, Any]:
        """Give a sample's values. They depend on nothing but the sample and the seed."""
        described = self.samples[sample]
        _RANDOM.seed([seed % 2**32, zlib.crc32(describe(described).encode())])
        values = dict(described)
        for name, one in described.items():
            if isinstance(one, Input):
                value = one.draw(_RANDOM)
                values[name] = representable(value, half=half) if is_float(value) else value
        return values

    def differentiated(self, sample: int, values: Mapping[str, Any]) -> list[str]:
        """Name the inputs whose gradient is checked."""
        if self.gradient is None or self.answer is None:
            return []
        inputs = self.samples[sample].items()
        return [name for name, one in inputs if isinstance(one, Input) and one.has_gradient and is_float(values[name])]


_RANDOM = np.random.RandomState()  # seeding one is ten times as fast as making one


def is_float(value: Any) -> bool:
    return isinstance(value, (np.ndarray, np.generic)) and value.dtype.kind == "f"


def describe(sample: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in sample.items())


def each(**options: Any) -> list[dict[str, Any]]:
    """Give a sample for every combination. A list holds alternatives, and anything else is the same in all."""
    lists = [value if isinstance(value, list) else [value] for value in options.values()]
    return [dict(zip(options, values)) for values in itertools.product(*lists)]


def forms(call: str, owners: str = "torch x") -> list[str]:
    """Spell a call such as ``add(x, y)`` for each owner: ``torch``, ``F``, ``x`` (a method) or ``x_`` (in place)."""
    name, _, rest = call.partition("(x")
    rest = rest.lstrip(", ")
    methods = {"x": f"x.{name}({rest}", "x_": f"x.{name}_({rest}; x"}
    return [methods.get(owner, f"{owner}.{call}") for owner in owners.split()]


def flattened(result: Any) -> list[Any]:
    """List a result's outputs. Tuples and lists of tensors are opened; a list of numbers is one output."""
    is_nested = isinstance(result, list) and any(hasattr(item, "shape") for item in result)
    if isinstance(result, tuple) or is_nested:
        return [leaf for item in result for leaf in flattened(item)]
    return [result]


@dataclass(frozen=True)
class Group:
    """The checks that run as one case, in one trip to the target's process."""

    library: str
    family: str
    name: str
    checks: Sequence[Check]
    names: Mapping[str, Any]
    """What its file defines, for the calls to use."""

    @property
    def stage(self) -> str:
        prefix = "census-k2" if self.library == "k2" else "census"
        return f"{prefix}-{self.family}".replace("_", "-")

    @property
    def id(self) -> str:
        return f"{self.stage}-{self.name}".lower().replace("_", "-")


@functools.lru_cache(maxsize=None)
def groups() -> dict[str, Group]:
    """Find every list of checks in ``torch_ops`` and ``k2_ops``. This imports neither library."""
    found = []
    for library in ("torch", "k2"):
        package = importlib.import_module(f"{__package__}.{library}_ops")
        for file in pkgutil.iter_modules(package.__path__):
            names = vars(importlib.import_module(f"{package.__name__}.{file.name}"))
            for name, value in names.items():
                if isinstance(value, list) and value and isinstance(value[0], Check):
                    found.append(Group(library, file.name, name, value, names))
    return {group.id: group for group in found}
