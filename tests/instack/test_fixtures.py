"""What the committed fixtures and golden outputs promise."""

import hashlib
import json

import numpy as np
import pytest

from harness.common.compare.budget import Budget
from harness.common.compare.outputs import compare, first_fault
from harness.common.layout import FIXTURES
from harness.common.reference.fsa import best_path, output_sequences
from harness.instack.golden.lattice_scores import check_lattice_scores
from harness.instack.pipeline.corpus import WEIGHTS, transcripts, words
from harness.instack.pipeline.recorded import BUDGETS, budgets, golden
from harness.instack.pipeline.stages import RECORDED

SEARCHES = [stage for stage in RECORDED if stage.beam]


def named(stages):
    return pytest.mark.parametrize("stage", stages, ids=lambda stage: stage.name)


def test_the_manifest_is_true():
    files = json.loads((FIXTURES / "manifest.json").read_text())["files"]
    hashes = {name: hashlib.sha256((FIXTURES / name).read_bytes()).hexdigest() for name in files}
    assert hashes == {name: entry["sha256"] for name, entry in files.items()}
    assert WEIGHTS.stat().st_size < 4 * 2**20


@named([stage for stage in RECORDED if "transcripts" in golden(stage.name)])
def test_each_decoder_gives_all_ten_transcripts(stage):
    assert golden(stage.name)["transcripts"] == list(transcripts().values())
    assert len(transcripts()) == 10


@named(SEARCHES)
def test_lattices_hold_the_transcripts_and_real_alternatives(stage):
    fsas = golden(stage.name)["lattice"].fsas
    best = [
        " ".join(words()[word] for arc in best_path(fsa) for word in outputs[arc])
        for fsa in fsas
        for outputs in [fsa.outputs()]
    ]
    assert best == list(transcripts().values())
    assert sum(len(output_sequences(fsa, 10)) == 10 for fsa in fsas) >= 5


@named(SEARCHES)
def test_lattice_scores_agree_with_numpy(stage):
    inputs = stage.gather(golden)
    check_lattice_scores(golden(stage.name)["lattice"], inputs)
    with pytest.raises(AssertionError, match="k2 scores"):
        check_lattice_scores(golden(stage.name)["lattice"], {name: value * 1.01 for name, value in inputs.items()})


@named([stage for stage in RECORDED if stage.problem])
def test_golden_outputs_agree_with_the_independent_referee(stage):
    answer = stage.problem.answer(stage.gather(golden))
    assert first_fault(compare(golden(stage.name), answer, Budget(1e-7, 1e-7))) is None


def test_no_budget_would_pass_zeros():
    def zeros(value):
        if isinstance(value, dict):
            return {key: zeros(item) for key, item in value.items()}
        return np.zeros_like(value) if isinstance(value, np.ndarray) and value.dtype.kind == "f" else None

    stored = json.loads(BUDGETS.read_text())
    checked = 0
    for section in stored.keys() - {"format", "made_on", "method", "problems"}:
        for name in stored[section]:
            for output, budget in budgets(section, name).items():
                want = golden(name)[output]
                if zeros(want) is not None:
                    loose = Budget(budget.mean, budget.worst)
                    assert all(finding.fault for finding in compare(zeros(want), want, loose)), (section, name, output)
                    checked += 1
    assert checked > 20
