"""``compare`` and ``inspect`` on transcripts as people save them, and on damaged, odd and very large files."""

import gzip
import json
import unicodedata
from pathlib import Path

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import Levenshtein

from harness.commands.compare import alignment
from harness.common.formats.document import MAX_LINES
from harness.readers import read_file
from tests.failures import NEW
from tests.support import harness, run, write

SAME = {
    "ids of digits": ("101 the cat\n102 a dog", "102 a dog\n101 the cat"),
    "LibriSpeech's ids": ("103-1240-0000 THE CAT\n103-1240-0001 A DOG", "103-1240-0001 A DOG\n103-1240-0000 THE CAT"),
    "trn": ("the cat (ann)\na dog (bob)", "a dog (bob)\nthe cat (ann)"),
    "JSON Lines": (
        '{"id": "a", "text": "x"}\n{"id": "b", "text": "y"}',
        '{"id": "b", "text": "y"}\n{"id": "a", "text": "x"}',
    ),
    "accents": ("u1 café crème", unicodedata.normalize("NFD", "u1 café crème")),
    "words that are numbers": ("101 20 dollars\n102 30 cents", "102 30 cents\n101 20 dollars"),
    "Chinese, with spaces or without": ("u1 今天 天气", "u1 今天天气"),
}


def compare(a, b):
    return harness("compare", write("a", a + "\n"), write("b", b + "\n"))


@pytest.mark.parametrize("name", SAME)
def test_transcripts_that_mean_the_same_are_equal(name):
    assert compare(*SAME[name]).code == 0


@pytest.mark.parametrize(
    ("a", "b", "rate"),
    [
        ("102 a dog\n101 the hat", "101 the cat\n102 a dog", "WER 25.00%"),
        (
            '{"id": "a", "text": "x y"}\n{"id": "b", "text": "z w"}',
            '{"id": "b", "text": "z w"}\n{"id": "a", "text": "x v"}',
            "WER 25.00%",
        ),
        ("u1 今天天汽", "u1 今天天气", "CER 25.00%"),
    ],
)
def test_the_error_rate_counts_words_or_chinese_characters(a, b, rate):
    outcome = compare(a, b)
    assert (outcome.code, rate in outcome.out) == (1, True)


def test_text_in_another_encoding_is_refused_with_the_cause():
    Path("gbk").write_bytes("u1 今天天气\n".encode("gbk"))
    outcome = harness("compare", "gbk", "gbk")
    assert (outcome.code, "is not UTF-8" in outcome.err, "GBK" in outcome.err) == (2, True, True)


def test_many_lines_without_ids_get_their_true_error_rate():
    words = np.random.default_rng(0).choice([a + b for a in "abcdefghij" for b in "klmnopqrst"], (8000, 10))
    wrong = words.copy()
    wrong[:, 4] = "wrong"
    texts = ("\n".join(map(" ".join, rows)) for rows in (np.delete(wrong, 77, 0), words))
    assert "8,009 of 80,000 words" in compare(*texts).out


@given(st.lists(st.sampled_from("abc"), max_size=60), st.lists(st.sampled_from("abc"), max_size=60))
def test_an_alignment_in_windows_covers_both_sides_and_matches_only_what_is_equal(old, new):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(alignment, "_WINDOW", 8)
        steps = list(alignment.align(old, new))
    assert [place for step in steps for place in step.old] == list(range(len(old)))
    assert [place for step in steps for place in step.new] == list(range(len(new)))
    assert all([old[i] for i in step.old] == [new[i] for i in step.new] for step in steps if step.is_equal)
    errors = sum(max(len(step.old), len(step.new)) for step in alignment.align(old, new) if not step.is_equal)
    assert errors == Levenshtein.distance(old, new)


@pytest.mark.parametrize("form", ["OGG", "MP3", "AIFF", "RF64", "W64", "AU", "WAV", "FLAC"])
def test_half_a_recording_is_refused(form):
    soundfile.write("whole", np.random.default_rng(0).uniform(-0.5, 0.5, 160000), 16000, format=form)
    data = Path("whole").read_bytes()
    Path("half").write_bytes(data[: len(data) // 2])
    assert harness("inspect", "whole").code == 0
    for outcome in (harness("inspect", "half"), harness("compare", "whole", "half")):
        assert (outcome.code, "half: " in outcome.err, "cut short" in outcome.err) == (2, True, True)


def test_one_changed_sample_of_a_long_recording_is_placed():
    samples = np.random.default_rng(0).uniform(-0.5, 0.5, (200000, 2))
    soundfile.write("a.wav", samples, 16000)
    samples[150000, 1] = 0.9
    soundfile.write("b.wav", samples, 16000)
    outcome = harness("compare", "a.wav", "b.wav")
    assert (outcome.code, "[1, 150000]" in outcome.out, "1 of 400,000" in outcome.out) == (1, True, True)


def test_a_cut_without_a_duration_is_named_and_the_rest_are_checked():
    late = [{"start": 0, "duration": 3, "text": "a"}]
    cuts = [{"id": "a", "supervisions": []}, {"id": "b", "duration": 2, "supervisions": late}]
    Path("cuts.jsonl.gz").write_bytes(gzip.compress("\n".join(map(json.dumps, cuts)).encode()))
    outcome = harness("inspect", "cuts.jsonl.gz")
    assert (outcome.code, "it has no duration" in outcome.out, "in a cut of 2 s" in outcome.out) == (1, True, True)


def test_htks_octal_escapes_are_utf_8():
    lattice = read_file(write("a.slf", "N=2 L=1\nI=0\nI=1\nJ=0 S=0 E=1 W=caf\\303\\251 a=-1")).content
    assert "café" in lattice.symbols["labels"].values()


def test_a_small_gzip_of_too_many_lines_is_refused():
    Path("lines.gz").write_bytes(gzip.compress(b"a\n" * (MAX_LINES + 1)))
    outcome = harness("inspect", "lines.gz")
    assert (outcome.code, f"the limit is {MAX_LINES:,}" in outcome.err) == (2, True)


SAVES = """
import argparse, collections, json, pathlib, numpy as np, torch
kinds = {
    "plain": 1.5, "set": {1}, "size": torch.Size([1]), "dtype": torch.half, "device": torch.device("cpu"),
    "parameter": torch.nn.Parameter(torch.ones(1)), "counter": collections.Counter(), "bytes": b"a",
    "array": np.ones(2), "scalar": np.float64(1), "namespace": argparse.Namespace(), "path": pathlib.Path("a"),
    "default": collections.defaultdict(list), "layer": torch.nn.ReLU(), "sparse": torch.eye(2).to_sparse(),
}
loads = {}
for name, value in kinds.items():
    torch.save({"model": torch.nn.Linear(2, 2).state_dict(), "more": value}, name + ".pt")
    try:
        loads[name] = bool(torch.load(name + ".pt"))
    except Exception:
        loads[name] = False
pathlib.Path("loads.json").write_text(json.dumps(loads))
torch.jit.trace(torch.nn.LSTM(2, 2), torch.ones(1, 1, 2)).save("script.pt")
"""


@pytest.mark.stacks
def test_what_torch_refuses_as_weights_is_foretold_and_torchscript_is_sound():
    assert run(f"--stack={NEW}", "--", "python", "-c", SAVES).code == 0
    loads = json.loads(Path("loads.json").read_text())
    assert set(loads.values()) == {False, True}
    assert {name: "weights_only" not in harness("inspect", f"{name}.pt").out for name in loads} == loads
    assert harness("inspect", "script.pt").code == 0
