"""Error budgets: a factor times the worst error that healthy runs make, over many seeds."""

from __future__ import annotations

import contextlib
import copy
import dataclasses
from typing import Any, Iterator, Mapping

import numpy as np

from harness.common.compare.budget import Budget
from harness.common.compare.outputs import compare
from harness.common.errors import NotRun
from harness.common.formats.lattice import Lattice
from harness.common.records.target import CPU, MIXED_PRECISION, PRECISIONS, Target
from harness.instack.inputs.draw import seeded_examples
from harness.instack.pipeline.problems import FLOOR
from harness.instack.pipeline.recorded import golden
from harness.instack.pipeline.sizes import rung
from harness.instack.pipeline.stages import CHAINED, RECORDED, STAGES, Stage
from harness.instack.plugin.target_process import TargetProcesses

SEEDS = 20
EXAMPLES = 1000
FACTOR = 8
EMULATED_SEEDS, EMULATED_FACTOR = 10, 4
ULPS = 4
_SEED = 2**31  # beyond any that a run can be given
_EPSILON = float(np.finfo(np.float32).eps)
_HEALTHY = (CPU, Target("cpu-scalar"))
_NEVER_HEALTHY = 1.0
_SECONDS = 1800


class Errors:
    """The worst errors seen so far, by name and output."""

    def __init__(self, factor: float, *, typed: bool = True) -> None:
        self._factor, self._typed = factor, typed
        self._seen: dict[str, dict[str, Budget]] = {}

    def add(
        self,
        name: str,
        got: Mapping[str, Any],
        want: Mapping[str, Any],
        *,
        beam: float | None = None,
        floor: float = 0.0,
        growth: Mapping[str, float] | None = None,
    ) -> None:
        seen = self._seen.setdefault(name, {})
        for output in want:
            least = ULPS * _EPSILON
            known = seen.get(output) or Budget(least, least, floor, _dtype(got[output]) if self._typed else None, beam)
            # Lattices that may differ by any amount would pair arcs that only look alike.
            ceiling = 1e-3 if isinstance(want[output], Lattice) else _NEVER_HEALTHY
            findings = compare(got[output], want[output], dataclasses.replace(known, mean=ceiling, worst=ceiling))
            for finding in findings:
                if finding.fault:
                    raise AssertionError(f"{name} is not healthy in {output}/{finding.output}: {finding.fault}")
            scale = self._factor / (growth or {}).get(output, 1)
            seen[output] = dataclasses.replace(
                known,
                mean=max([known.mean, *(scale * finding.mean for finding in findings)]),
                worst=max([known.worst, *(scale * finding.worst for finding in findings)]),
            )

    def to_json(self) -> dict[str, Any]:
        def fields(budget: Budget) -> dict[str, Any]:
            rounded = dataclasses.replace(budget, mean=float(f"{budget.mean:.2g}"), worst=float(f"{budget.worst:.2g}"))
            return {key: value for key, value in dataclasses.asdict(rounded).items() if value}

        return {name: {key: fields(budget) for key, budget in seen.items()} for name, seen in self._seen.items()}


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, (dict, list)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _leaves(item)
    else:
        yield value


def _dtype(output: Any) -> str | None:
    types = {leaf.dtype.name for leaf in _leaves(output) if isinstance(leaf, np.ndarray) and leaf.dtype.kind == "f"}
    return types.pop() if len(types) == 1 else None


def _jitter(value: Any, random: np.random.RandomState) -> Any:
    """Each float moved by up to an ulp: the same problem, with other rounding errors."""
    if isinstance(value, dict):
        return {key: _jitter(item, random) for key, item in value.items()}
    if isinstance(value, Lattice):
        return Lattice([dataclasses.replace(fsa, scores=_jitter(fsa.scores, random)) for fsa in value.fsas])
    if getattr(value, "dtype", None) == np.float32:
        return (value * (1 + _EPSILON * random.uniform(-1, 1, value.shape))).astype(np.float32)
    return value


def _trusted_beam(stage: Stage) -> float | None:
    return stage.beam * 0.75 if stage.beam else None


def _stages(processes: TargetProcesses, *, chained: bool) -> Errors:
    errors = Errors(FACTOR)
    stages = CHAINED if chained else [stage for stage in RECORDED if stage in CHAINED or not stage.same_as]
    for seed in range(SEEDS):
        print(f"calibrating {'the chain' if chained else 'the stages'}: seed {seed}", flush=True)
        random, target = np.random.RandomState(seed), _HEALTHY[seed % len(_HEALTHY)]
        outputs = {"clips": _jitter(golden("clips"), random)}
        for stage in stages:
            inputs = stage.gather(outputs.get) if chained else _jitter(stage.gather(golden), random)
            with contextlib.suppress(NotRun):  # it then goes by the budget of the stage that it must equal
                outputs[stage.name] = processes.run(target, stage.reference, inputs, seconds=_SECONDS)
                errors.add(stage.golden_name, outputs[stage.name], golden(stage.name), beam=_trusted_beam(stage))
    return errors


def _emulated(processes: TargetProcesses, precision: str) -> Errors:
    errors = Errors(EMULATED_FACTOR, typed=False)
    for name in dict.fromkeys(stage.golden_name for stage in RECORDED if MIXED_PRECISION in stage.traits):
        print(f"calibrating {name} in emulated {precision}", flush=True)
        call = {"function": STAGES[name].reference, "inputs": STAGES[name].gather(golden), "precision": precision}
        for seed in range(EMULATED_SEEDS):
            got = processes.run(
                CPU, "harness.instack.golden.emulation:emulate", {**call, "seed": seed}, seconds=_SECONDS
            )
            errors.add(name, got, golden(name))
    return errors


def _on_the_cpu(processes: TargetProcesses, emulated: Errors, precision: str) -> Errors:
    """Old torch also sums in bfloat16 on a CPU, so that target gets budgets of its own, where it runs here."""
    errors = copy.deepcopy(emulated)
    for stage in (stage for stage in CHAINED if MIXED_PRECISION in stage.traits):
        with contextlib.suppress(NotRun):
            got = processes.run(Target("cpu", precision), stage.reference, stage.gather(golden), seconds=_SECONDS)
            errors.add(stage.golden_name, got, golden(stage.name))
    return errors


def _problems(processes: TargetProcesses) -> Errors:
    errors = Errors(FACTOR)
    for stage in STAGES.values():
        problem = stage.problem
        if not problem:
            continue
        print(f"calibrating {problem.name} on {stage.name}", flush=True)
        for index, inputs in enumerate(seeded_examples(problem.generate, _SEED, EXAMPLES)):
            answer = problem.answer(inputs)
            got = processes.run(_HEALTHY[index % len(_HEALTHY)], stage.reference, inputs, seconds=_SECONDS)
            errors.add(problem.name, got, answer, floor=FLOOR, growth=problem.growth(inputs, answer))
        for ladder in problem.ladders:
            for index, size in enumerate(ladder.rungs("standard", stage.limits.get(ladder.dimension))):
                one = rung(stage, ladder, size, _SEED)
                got = processes.run(_HEALTHY[index % len(_HEALTHY)], one.function, one.arguments, seconds=_SECONDS)
                errors.add(problem.name, got, one.expected, floor=FLOOR, growth=one.growth)
    return errors


def calibrate(processes: TargetProcesses) -> dict[str, Any]:
    method = {"seeds": SEEDS, "examples": EXAMPLES, "factor": FACTOR, "least_ulps": ULPS}
    emulated = {precision: _emulated(processes, precision) for precision in PRECISIONS}
    return {
        "method": {**method, "emulated_seeds": EMULATED_SEEDS, "emulated_factor": EMULATED_FACTOR},
        "problems": _problems(processes).to_json(),
        "fp32": _stages(processes, chained=False).to_json(),
        "chain": _stages(processes, chained=True).to_json(),
        **{precision: errors.to_json() for precision, errors in emulated.items()},
        "cpu+bf16": _on_the_cpu(processes, emulated["bf16"], "bf16").to_json(),
    }
