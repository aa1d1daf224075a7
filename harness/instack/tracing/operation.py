"""What the checker must know about an operation."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Callable, Mapping


class Undecided(Exception):
    """This call cannot be judged. The message is the reason that the report gives."""


@dataclass(frozen=True)
class Operation:
    name: str
    address: str
    """``module:name``, by which another process finds it."""
    function: Callable[..., Any]
    parameters: tuple[str, ...] = ()
    written: tuple[int | str, ...] = ()
    """The positions and keywords of arguments that it changes. They are outputs too, after its results."""
    unjudged: str | None = None
    """Why its values cannot be judged. It can still raise, crash or make a NaN."""
    outputs: int | None = None
    """How many outputs count, where the rest are work space that each kernel fills in its own way."""
    answer: Callable[..., list[Any]] | None = None
    """Its outputs according to NumPy, from its arguments as arrays and lattices."""
    aspects: tuple[str, ...] = ("paths",)
    """What must agree in an FSA that it returns: names in ``outcome.ASPECTS``."""
    beam: str | None = None
    """The parameter that says how far below its best path the FSA is pruned."""
    floor: float = 0.0
    """The size of the numbers that it works with, where its result may be far smaller."""
    recursive: bool = False
    """It sums over paths in the log domain, so its gradients carry the rounding of the whole sum."""
    multiplies: bool = False
    """It multiplies matrices, which TF32 and autocast do in fewer bits."""
    widens: bool = True
    """False where float64 is refused, or would change the meaning."""
    is_kernel: bool = False
    """It runs below autograd and autocast."""
    gradients: bool = False
    """``function`` is wrapped by ``outcome.with_gradients``."""

    @property
    def short_name(self) -> str:
        """Such as ``add`` for ``aten.add_.Tensor``."""
        return self.name.split(".")[1 if self.is_kernel else -1].strip("_")

    def named(self, call: Mapping[str, Any]) -> dict[str, Any]:
        return {**dict(zip(self.parameters, call["args"])), **call["kwargs"]}
