"""Error budgets: a factor times the worst error that healthy runs make, over many seeds."""

from __future__ import annotations

import dataclasses
from typing import Any, Iterator, Mapping

import numpy as np

from harness.compare.budget import Budget
from harness.compare.outputs import compare
from harness.formats.lattice import Lattice
from harness.inputs.draw import seeded_examples
from harness.pipeline.recorded import golden
from harness.pipeline.stages import RECORDED, STAGES, Stage
from harness.plugin.target_process import TargetProcesses
from harness.records.target import CPU, Target

SEEDS = 20
EXAMPLES = 1000
FACTOR = 8
ULPS = 4
_EPSILON = float(np.finfo(np.float32).eps)
_HEALTHY = (CPU, Target("cpu-scalar"))
_SECONDS = 1800


class Errors:
    """The worst errors seen so far, by name and output."""

    def __init__(self, factor: float) -> None:
        self._factor = factor
        self._seen: dict[str, dict[str, Budget]] = {}

    def add(
        self,
        name: str,
        got: Mapping[str, Any],
        want: Mapping[str, Any],
        *,
        beam: float | None = None,
        floors: Mapping[str, float] | None = None,
        growth: Mapping[str, float] | None = None,
    ) -> None:
        seen = self._seen.setdefault(name, {})
        for output in want:
            least = ULPS * _EPSILON
            known = seen.get(output) or Budget(least, least, (floors or {}).get(output, 0.0), _dtype(got[output]), beam)
            findings = compare(got[output], want[output], dataclasses.replace(known, mean=1e30, worst=1e30))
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
    for seed in range(SEEDS):
        print(f"calibrating {'the chain' if chained else 'the stages'}: seed {seed}", flush=True)
        random, target = np.random.RandomState(seed), _HEALTHY[seed % len(_HEALTHY)]
        outputs = {"clips": _jitter(golden("clips"), random)}
        for stage in RECORDED:
            inputs = stage.gather(outputs.get) if chained else _jitter(stage.gather(golden), random)
            outputs[stage.name] = processes.run(target, stage.reference, inputs, seconds=_SECONDS)
            errors.add(stage.golden_name, outputs[stage.name], golden(stage.name), beam=_trusted_beam(stage))
    return errors


def _problems(processes: TargetProcesses) -> Errors:
    errors = Errors(FACTOR)
    for stage in STAGES.values():
        problem = stage.problem
        if not problem:
            continue
        print(f"calibrating {problem.name} on {stage.name}", flush=True)
        for index, inputs in enumerate(seeded_examples(problem.generate, 2**31, EXAMPLES)):
            answer = problem.referee(**inputs)
            got = processes.run(_HEALTHY[index % len(_HEALTHY)], stage.reference, inputs, seconds=_SECONDS)
            errors.add(problem.name, got, answer, floors=problem.floors, growth=problem.growth(inputs, answer))
    return errors


def calibrate(processes: TargetProcesses) -> dict[str, Any]:
    return {
        "method": {"seeds": SEEDS, "examples": EXAMPLES, "factor": FACTOR, "least_ulps": ULPS},
        "problems": _problems(processes).to_json(),
        "fp32": _stages(processes, chained=False).to_json(),
        "chain": _stages(processes, chained=True).to_json(),
    }
