"""Every file in ``fixtures/`` and in ``--inputs`` folders, through the stages that take its kind."""

import dataclasses

import numpy as np

from cases.marks import case
from harness.errors import NotRun
from harness.formats.batch import Batch, pad
from harness.formats.example import Example
from harness.formats.fixture import read_fixture
from harness.formats.lattice import Lattice
from harness.layout import FIXTURES
from harness.oracles import features
from harness.oracles.fsa import Cyclic
from harness.pipeline import problems
from harness.pipeline.corpus import MIN_FRAMES, tokenize, transcripts
from harness.pipeline.recorded import budgets, golden
from harness.pipeline.stages import STAGES
from harness.plugin.properties import PROPERTIES, agrees_with_referee
from harness.plugin.saved_inputs import SAVED_INPUTS
from harness.records.target import MIXED_PRECISION


def solving(*wanted):
    return [stage for stage in STAGES.values() if stage.problem in wanted]


# The pipeline's own cases cover these.
CLIPS = {FIXTURES / "audio" / f"{name}.wav" for name in transcripts()}
TAKES = {
    "test_lattice": (Lattice, solving(*problems.ON_ANY_LATTICE)),
    "test_batch": (Batch, [STAGES["encoder"], *solving(problems.CTC)]),
    "test_audio": (np.ndarray, solving(problems.FEATURES)),
    "test_example": (Example, None),
}


def pytest_generate_tests(metafunc):
    kind, stages = TAKES[metafunc.function.__name__]
    metafunc.parametrize(
        ("stage", "path"),
        [
            case(stage, saved.path, label=saved.name, traits=set(stage.traits) - {MIXED_PRECISION})
            for saved in metafunc.config.stash[SAVED_INPUTS]
            if saved.kind is kind and saved.path not in CLIPS
            for stage in stages or [STAGES[saved.stage]]
        ],
    )


def test_lattice(stage, path, target):
    lattice = read_fixture(path)
    if not all((fsa.scores < np.inf).all() for fsa in lattice.fsas):
        raise NotRun("the lattice itself holds scores that are NaN or +inf")
    try:
        agrees_with_referee(target, stage, {"lattice": lattice})
    except Cyclic:
        raise NotRun("the referee cannot score an FSA with a cycle") from None


def sensitivity(outputs):
    """A quiet bin carries the rounding of its frame's loudest one: the ratio of their amplitudes."""
    frames = np.concatenate([rows[:count] for rows, count in zip(outputs["features"], outputs["num_frames"])])
    return np.exp((frames.max(-1, keepdims=True) - frames) / 2)


def test_audio(stage, path, target):
    waves, num_samples = pad([read_fixture(path)], np.float32)
    if num_samples[0] < features.WINDOW:
        raise NotRun("the audio is shorter than one frame")
    inputs = {"waves": waves, "num_samples": num_samples}
    answer = features.log_mel(**inputs)
    # Our own clips set the budget, and it grows where this audio is more sensitive than they are.
    own, usual, base = sensitivity(answer), sensitivity(golden("features")), budgets("fp32", "features")["features"]
    budget = dataclasses.replace(
        base, mean=base.mean * max(1, own.mean() / usual.mean()), worst=base.worst * max(1, own.max() / usual.max())
    )
    target.check(stage.reference, inputs, expected=answer, budget={"features": budget})


def test_example(stage, path, target):
    example = read_fixture(path)
    PROPERTIES[example.property].test(target, stage, example.inputs)


def test_batch(stage, path, target):
    """A batch holds no weights or token ids, so it meets our model, and its text is spelled out."""
    batch = read_fixture(path)
    inputs = features_of(batch)
    if stage.name == "encoder":
        # Attention sums over all frames, so its error grows with their number.
        growth = max(1, inputs["features"].shape[1] / golden("features")["features"].shape[1]) ** 0.5
        budget = {name: one.times(growth) for name, one in budgets("chain", "encoder").items()}
        target.check(stage.reference, inputs, budget=budget)
        return
    targets, target_lengths = pad([tokenize(text) for text in batch.texts], np.int64)
    emitted = target._referee("harness.pipeline.model:ctc_logits", inputs)
    labelled = {"logits": emitted["logits"].astype(np.float32), "lengths": emitted["lengths"]}
    agrees_with_referee(target, stage, {**labelled, "targets": targets, "target_lengths": target_lengths})


def features_of(batch):
    segments = batch.segments
    if segments[0].ndim == 1 and min(map(len, segments)) >= features.WINDOW:
        segments = [features.log_mel(*pad([wave], np.float32))["features"][0] for wave in segments]
    if min(map(len, segments)) < MIN_FRAMES or segments[0].shape[1:] != (features.BINS,):
        raise NotRun(f"the model takes at least {MIN_FRAMES} frames of {features.BINS} bins in each utterance")
    if not all(np.isfinite(segment).all() for segment in segments):
        raise NotRun("the batch itself holds NaN or infinite values")
    padded, num_frames = pad(segments, np.float32)
    return {"features": padded, "num_frames": num_frames}
