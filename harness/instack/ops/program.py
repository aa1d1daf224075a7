"""A program: the inputs and the statements of one call, or of a few calls in a row."""

from __future__ import annotations

from dataclasses import dataclass, field

FLOAT, OTHER, MODULE = "float", "other", "module"
"""The kinds of input. A float takes the trial's type, and another tensor, such as an index, keeps its own."""


class Invalid(Exception):
    """The choices do not make a valid call."""


@dataclass
class Input:
    name: str
    values: str
    """The expression that makes it on the CPU. Floats are in float32."""
    kind: str
    shape: tuple[int, ...] = ()
    role: str = ""
    """Its name in the choices, such as ``weight``."""
    is_free: bool = False
    """Any values are valid, so that special ones may be tried."""
    has_gradient: bool = False
    may_repeat: bool = True
    """It may be an expanded view, in which elements share memory."""
    on_host: bool = False
    """It stays on the CPU whatever the target, as the lengths of a packed sequence do."""
    batch_axis: int | None = None


@dataclass
class Program:
    inputs: list[Input] = field(default_factory=list)
    statements: list[str] = field(default_factory=list)
    results: list[str] = field(default_factory=list)
    ops: list[str] = field(default_factory=list)
    twin: str = ""
    """What the call is compared with, where that is not the call itself."""
    variant: str = ""
    """A way to make the call that the library may refuse, such as in place."""
    rows_axis: int | None = None
    """The result's batch axis, if each row depends only on the same row of the inputs."""
    has_true_gradient: bool = True
    """False where autograd is meant to differ from a finite difference, as after ``detach``."""
    must_work: bool = False
    """True where an error is a bug though the twin is another call, as when a saved state cannot be loaded."""
    is_training: bool = False
    stays_finite: bool = False
    """True where the course of a NaN or an infinity is unspecified."""
    takes_logs: bool = False
    """True where -infinity is an ordinary input, as the log of 0."""
    rounds_to: str = ""
    """A type to which the call itself rounds."""
    tolerance: float = 0
    """The relative error that the call has by design, as with quantisation or the statistics of random draws."""

    @property
    def names(self) -> list[str]:
        return [described.name for described in self.inputs]

    @property
    def modules(self) -> list[str]:
        return [described.name for described in self.inputs if described.kind == MODULE]

    @property
    def rows(self) -> int:
        """Give the size of the batch, or 0 if no input has one."""
        batched = (described for described in self.inputs if described.batch_axis is not None)
        return next((described.shape[described.batch_axis or 0] for described in batched), 0)
