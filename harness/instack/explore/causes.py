"""Tells which findings have one cause, and remembers the conditions under which each is met."""

from __future__ import annotations

import dataclasses
import hashlib
import re
import sys
from dataclasses import dataclass
from typing import Any, Iterable, Sequence

from harness.common.records.finding import EAGER
from harness.instack.explore.building import SECOND_CALL
from harness.instack.explore.judging import NOT_SILENT, RAISES, Symptom
from harness.instack.explore.kernel_watch import differs, leaves, watching
from harness.instack.explore.modes import CONVERTING
from harness.instack.explore.running import Run
from harness.instack.explore.trial import Trial

ROUNDING = "rounding"
"""In place of a cause: each kernel is right, and the digits are lost between them."""
_DEPENDS_ON_MEMORY = re.compile(
    r"record_f|as_strided|empty|view|reshape|resize|set_|expand|detach|^_to_copy|^copy_|clone"
)


@dataclass(frozen=True)
class Pattern:
    """What a trial has in it when it meets a cause."""

    cause: str
    kind: str
    ops: frozenset[str]
    conditions: frozenset[str]

    @classmethod
    def of(cls, cause: str, trial: Trial, symptom: Symptom) -> Pattern:
        return cls(cause, symptom.kind, frozenset(trial.ops), frozenset(trial.conditions))

    def fits(self, trial: Trial) -> bool:
        return self.ops.issubset(trial.ops) and self.conditions.issubset(trial.conditions)


def cause_of(trial: Trial, symptom: Symptom, known: Sequence[Pattern]) -> str:
    """Name the cause of a shrunk trial. Many calls end in one kernel, which then stands for them all."""
    mode = trial.recipe.mode
    if symptom.kind == RAISES:
        return f"{mode} raises {symptom.gist}"
    place = " ".join(sorted(set(map(_without_rank, trial.ops))))
    silent = [pattern for pattern in known if pattern.kind not in NOT_SILENT]
    if mode in CONVERTING:  # a program that has all the calls of another is taken to have its fault
        return next((pattern.cause for pattern in silent if pattern.ops.issubset(trial.ops)), f"{mode} {place}")
    if mode != EAGER:
        return f"{mode} {place}"
    if any(SECOND_CALL in condition for condition in trial.conditions):  # state that outlives a call
        return f"{mode} {SECOND_CALL}"
    if trial.variant and not trial.variant.startswith(("in place", "out=")):  # such as all fused optimisers
        place = f"{trial.family.split()[1]} {trial.variant}"
    elif symptom.kernel:
        place = _without_rank(symptom.kernel)
    elif trial.has_modules and _options(trial.conditions):
        # Modules are built of one another and pass their options on, so a shared option is a shared cause.
        family = f"{mode} {trial.family.split()[0]} against {trial.against}"
        options = _options(trial.conditions)
        for pattern in silent:
            if pattern.cause.startswith(family) and options & _options(pattern.conditions):
                return pattern.cause
        return " ".join([family, *sorted(options)])
    return f"{mode} {place} {_axis(trial)}".strip()


def _options(conditions: Iterable[str]) -> set[str]:
    """Give the conditions that are an operation's own, without its name."""
    return {key.partition(":")[2] for key in conditions if not key.startswith(":")}


def _without_rank(name: str) -> str:
    return re.sub(r"\dd(?![a-z])", "", name).lower()


def _axis(trial: Trial) -> str:
    conditions = " ".join(trial.conditions)
    if trial.variant.startswith("out="):
        return "out"
    if trial.numerics.has_special_values:
        return "special values"
    is_half = trial.numerics.precision.endswith("16")
    # Expanding also makes values equal, and those add up to the largest errors.
    if "layout of" in conditions or ("expanded" in conditions and not is_half):
        return "layout"
    return "half precision" * is_half


def identifier(cause: str) -> str:
    words = re.findall(r"[a-z0-9]+", cause.lower())
    return "-".join([*words[words[0] == EAGER :][:4], hashlib.sha256(cause.encode()).hexdigest()[:4]])


def traced(trial: Trial, symptom: Symptom) -> Symptom:
    """Add the first wrong kernel to the symptom of a silent fault in eager mode."""
    if trial.recipe.mode != EAGER or symptom.kind in NOT_SILENT or trial.numerics.tolerance > 0.01:
        return symptom
    return dataclasses.replace(symptom, kernel=_first_wrong_kernel(trial))


def _first_wrong_kernel(trial: Trial) -> str | None:
    """Run each kernel of the subject again in contiguous float64, and name the first that differs.

    The name is empty if none differs. It is None where torch cannot show its kernels, as before 1.13.
    """
    torch = sys.modules["torch"]
    wrong: list[str] = []
    unchecked: list[str] = []
    share = 0.04 if trial.numerics.precision.endswith("16") else 3e-4

    def plain(value: Any) -> Any:
        if isinstance(value, (tuple, list)):
            return list(map(plain, value))
        if not torch.is_tensor(value):
            return value
        dtype = torch.float64 if value.is_floating_point() else value.dtype
        return value.detach().to("cpu", dtype, copy=True, memory_format=torch.contiguous_format)

    def check(kernel: Any, arguments: Any, keywords: Any) -> Any:
        name = kernel.overloadpacket.__name__
        want: Any = ()
        if not wrong and not _DEPENDS_ON_MEMORY.search(name):
            try:
                copies = plain(arguments)
                want = kernel(*copies, **{key: plain(value) for key, value in keywords.items()})
                if kernel._schema.is_mutable:
                    want = (want, copies)
            except Exception:  # it has no float64 form, so it may be the one
                unchecked.append(name)
        got = kernel(*arguments, **keywords)
        answers = (got, list(arguments)) if kernel._schema.is_mutable else got
        if any(differs(real, other, share) for real, other in zip(leaves(answers), leaves(want))):
            wrong.append(name.strip("_"))
        return got

    try:
        Run(trial).run_subject(watching(check))
    except Exception:
        return None
    if wrong:
        return wrong[0]
    return None if unchecked else ""
