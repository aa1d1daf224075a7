"""Write ``fixtures/golden/``. Run by ``nox -s golden``, in the stack that the matrix tags ``golden``."""

from __future__ import annotations

import json
import os
import sys
from typing import Any

import numpy as np

from harness.common.compare.transcripts import word_error_rate
from harness.common.formats.arrays import save_arrays
from harness.common.layout import PACKAGE
from harness.common.records.target import CPU
from harness.common.system.hardware import this_machine
from harness.common.system.survey import survey
from harness.instack.golden import calibration
from harness.instack.golden.lattice_scores import check_lattice_scores
from harness.instack.pipeline.corpus import transcripts
from harness.instack.pipeline.recorded import BUDGETS, BUDGETS_FORMAT, GOLDEN, golden
from harness.instack.pipeline.stages import RECORDED, Stage
from harness.instack.plugin.target_process import TargetProcesses


def _as_float32(value: Any) -> Any:
    """Halves the files and makes them fit as inputs, for half an ulp of error."""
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
        outputs = processes.run(CPU, stage.reference, inputs, seconds=600, referee=stage.float64)
    if "transcripts" in outputs and word_error_rate(outputs["transcripts"], list(transcripts().values())):
        sys.exit(f"{stage.name} does not decode the clips to their transcripts: {outputs['transcripts']}")
    if stage.beam:
        check_lattice_scores(outputs["lattice"], inputs)
    save_arrays(GOLDEN / f"{stage.name}.npz", _as_float32(outputs))


def main() -> None:
    processes = TargetProcesses()
    for stage in RECORDED:
        if not stage.same_as:
            print(f"golden outputs of {stage.name}", flush=True)
            _write_golden(processes, stage)
    stored = {
        "format": BUDGETS_FORMAT,
        "made_on": {
            **survey(sys.executable, PACKAGE.parent, os.environ).environment.versions,
            "cpu": this_machine().cpu,
        },
        **calibration.calibrate(processes),
    }
    BUDGETS.write_text(json.dumps(stored, indent=1) + "\n", "utf-8")
    processes.close()


if __name__ == "__main__":
    main()
