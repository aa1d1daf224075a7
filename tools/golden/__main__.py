"""Writes ``fixtures/golden/``, for all stages or the named ones. ``nox -s golden`` runs it in the right stack."""

from __future__ import annotations

import json
import os
import sys
from typing import Any, Sequence

import numpy as np

from harness.common.compare.transcripts import word_error_rate
from harness.common.formats.arrays import save_arrays
from harness.common.layout import PACKAGE
from harness.common.records.target import CPU
from harness.common.system.hardware import this_machine
from harness.common.system.survey import survey
from harness.instack.pipeline.corpus import transcripts
from harness.instack.pipeline.recorded import BUDGETS, BUDGETS_FORMAT, GOLDEN, golden
from harness.instack.pipeline.stages import STAGES, Stage
from harness.instack.plugin.target_process import TargetProcesses
from tools.golden import calibration
from tools.golden.lattice_scores import check_lattice_scores


def _as_float32(value: Any) -> Any:
    """Round the outputs to float32. That halves the files and makes them fit as inputs, for half an ulp of error."""
    if isinstance(value, dict):
        return {key: _as_float32(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_as_float32(item) for item in value]
    return value.astype(np.float32) if getattr(value, "dtype", None) == np.float64 else value


def _write_golden(processes: TargetProcesses, stage: Stage) -> None:
    inputs = stage.gather(golden)
    if stage.problem and not stage.float64:
        outputs = stage.problem.answer(inputs)
    else:
        outputs = processes.run(CPU, stage.entry_point, inputs, seconds=600, as_reference=stage.float64)
    if "transcripts" in outputs and word_error_rate(outputs["transcripts"], list(transcripts().values())):
        sys.exit(f"{stage.name} does not decode the clips to their transcripts: {outputs['transcripts']}")
    if stage.beam:
        check_lattice_scores(outputs["lattice"], inputs)
    save_arrays(GOLDEN / f"{stage.name}.npz", _as_float32(outputs))


def _sharing_budgets_with(names: Sequence[str]) -> list[Stage]:
    """List the named stages, and those that are held to the same golden outputs or solve the same problem."""
    unknown = [name for name in names if name not in STAGES]
    if unknown:
        sys.exit(f"error: there is no stage {unknown[0]!r}")

    def budget_names(stage: Stage) -> set[str]:
        return {stage.golden_name, stage.problem.name} if stage.problem else {stage.golden_name}

    wanted = {key for name in names for key in budget_names(STAGES[name])}
    return [stage for stage in STAGES.values() if budget_names(stage) & wanted]


def main(names: Sequence[str]) -> None:
    stages = _sharing_budgets_with(names or list(STAGES))
    processes = TargetProcesses()
    for stage in stages:
        if stage.inputs and not stage.same_as:
            print(f"golden outputs of {stage.name}", flush=True)
            _write_golden(processes, stage)
    stored = json.loads(BUDGETS.read_text("utf-8"))
    if not names:
        versions = survey(sys.executable, PACKAGE.parent, os.environ).environment.versions
        stored = {"format": BUDGETS_FORMAT, "made_on": {**versions, "cpu": this_machine().cpu}}
    for section, measured in calibration.calibrate(processes, stages).items():
        stored.setdefault(section, {}).update(measured)
    BUDGETS.write_text(json.dumps(stored, indent=1) + "\n", "utf-8")
    processes.close()


if __name__ == "__main__":
    main(sys.argv[1:])
