"""How ``diff`` sketches values, reads files, and judges what it has recorded."""

import datetime
import io
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st

from harness.commands.compare.text import paired_lines
from harness.commands.compare.transcripts import word_diff
from harness.commands.diff import file_values
from harness.commands.diff.comparison import Comparison, add_noise, self_difference
from harness.commands.diff.distances import Noise
from harness.commands.diff.pairing import paired
from harness.commands.diff.printed import RunText
from harness.commands.diff.recordings import Origin, Recording
from harness.commands.diff.written import WrittenFile
from harness.common.compare.sketch import BLOCK, lattice_totals, sketch_array
from harness.common.formats.document import Document, write_document
from harness.common.formats.lattice import Fsa, Lattice
from harness.common.records.recording import FILE, OUTPUT, WEIGHT_GRADIENT, Value
from tests.support import harness

VALUES = np.random.RandomState(0).randn(5000)


def recorded(*arrays, role=OUTPUT):
    values = [Value(role, "Model", f"layer{n}", "0", sketch_array(np.asarray(one))) for n, one in enumerate(arrays)]
    return Recording(Origin("stack", "cpu"), values)


def error_of(before, after):
    (judged,) = Comparison(recorded(before), recorded(after)).judged.values()
    return judged.ruling.error


@given(st.integers(1, 100_000), st.integers(0, 2**31), st.sampled_from([1, 16, 80, 512]))
def test_the_distance_of_two_sketches_is_about_that_of_the_arrays(size, seed, stride):
    state = np.random.RandomState(seed)
    before = state.randn(size)
    after = before.copy()
    after[::stride] += 1e-3 * state.randn(len(after[::stride]))
    exact = np.linalg.norm(after - before) / np.linalg.norm(before)
    assert exact / 5 < error_of(before, after) < exact * 3


@pytest.mark.parametrize("place", [0, 26_624, BLOCK - 1, BLOCK + 6])
@pytest.mark.parametrize("value", [np.nextafter(np.float32(1), np.float32(2)), np.nan, np.inf, -np.inf])
def test_every_element_takes_part(place, value):
    before = np.ones(BLOCK + 7, np.float32)
    after = before.copy()
    after[place] = value
    assert error_of(before, after) > 0


def test_a_mask_does_not_drown_the_values_beside_it_and_integers_match_exactly():
    assert error_of([*VALUES, -1e30], [*VALUES * 1.001, -np.inf]) == pytest.approx(1e-3, rel=0.5)
    assert error_of(np.array([2**60, 1]), np.array([2**60 + 1, 1])) == 1
    assert error_of(np.arange(99, dtype=np.int32), np.arange(99)) == 0


def test_a_lattice_is_sketched_by_its_meaning():
    def sums(*arcs):
        return [total for _, totals in lattice_totals(Lattice([Fsa.of(arcs)])) for total in totals.flat]

    one = sums((0, 1, 1, -1.0), (0, 2, 2, -9.0), (1, 3, -1, 0.0), (2, 3, -1, 0.0))
    assert one == pytest.approx(sums((0, 1, 2, -4.0), (0, 2, 1, -1.0), (1, 3, -1, -5.0), (2, 3, -1, 0.0)))
    assert one != pytest.approx(sums((0, 1, 1, -1.0), (0, 2, 3, -9.0), (1, 3, -1, 0.0), (2, 3, -1, 0.0)), rel=1e-3)


def test_noise_excuses_scatter_but_neither_a_change_of_scale_nor_garbage():
    def departs(after, noise):
        before = recorded(VALUES, role=WEIGHT_GRADIENT)
        comparison = Comparison(before, recorded(after, role=WEIGHT_GRADIENT), dict.fromkeys(before.by_key, noise))
        return bool(comparison.first_departure)

    scattered = VALUES + 1e-3 * np.random.RandomState(1).randn(5000)
    assert (departs(scattered, Noise()), departs(scattered, Noise(1e-3, 1e-5))) == (True, False)
    assert departs(VALUES * 1.001, Noise(1e-3, 1e-5))
    assert departs(VALUES * 1e20, Noise(1, 1))


def test_a_difference_that_grows_from_the_last_digits_is_not_the_scripts_own():
    first = recorded(VALUES, VALUES)
    assert self_difference(Comparison(first, recorded(VALUES * (1 + 1e-7), VALUES * 2))) is None
    assert self_difference(Comparison(first, recorded(VALUES, VALUES * 2))).value.module == "layer1"


def test_utterances_are_paired_by_their_ids():
    words = word_diff(paired_lines(["a_1 one two", "a_2 three", "a_3 four"], ["a_2 three", "a_1 one  too"]))
    assert (list(map(str, words.lines)), words.error_rate) == (["a_1: one [-two-] {+too+}", "a_3: [-four-]"], 0.5)


def values_in(name):
    run_text = RunText([], Path("no-tmp"), Path("no-python"), datetime.datetime.now())
    return list(file_values.FileReader(run_text, pairs_records_by_id=True).values(WrittenFile(Path(name), name)))


def read(name, content):
    Path(name).write_bytes(content)
    return Recording(Origin("stack", "cpu"), values_in(name))


def npy(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("before", "after", "equal"),
    [
        (b"u1 a b\nu2 c\n", "u2 c\r\nu1 a b\r\n".encode("utf-16"), True),
        (b"u1:\thyp=['A', 'B']\n", b"u1:\thyp=['A', 'C']\n", False),
        (b"loss 0.123456 of 7000.0\n", b"loss 0.123457 of 7000.0\n", True),
        (b"loss 0.123456 of 7000.0\n", b"loss 0.124456 of 7000.0\n", False),
        (b'{"a": [1.0, 2.0], "b": "x"}', b'{"b": "x", "a": [1.0, 2.00000001]}', True),
        (b'{"a": true}', b'{"a": false}', False),
        (b'info {\n"k2-git-date": "Nov 25 2022",\n}', b'info {\n"k2-git-date": "Jan 30 2023",\n}', True),
        (b"commit loss: 0.25\n", b"commit loss: 0.75\n", False),
        (b"1 2 3\n4 5 6\n", b"1 2 3\n4 5 7\n", False),
        (b"0 1 5 -1.0\n1 2 -1 0\n2\n", b"0 1 5 -0.5\n1 2 -1 -0.5\n2\n", True),
        (b"\0\1\2", b"\0\1\3", False),
        (b"", b"word", False),
        (b'{"a": 1, "b": false}', b'{"a": 1}', False),
    ],
)
def test_a_file_is_compared_by_what_it_holds(before, after, equal):
    comparison = Comparison(read("file", before), read("file", after))
    assert {judged.value.role for judged in comparison.judged.values()} == {FILE}
    assert (comparison.first_departure is None) == equal


def with_one(array, value):
    changed = array.copy()
    changed[7] = value
    return changed


MASKED = np.concatenate([VALUES, [-1e8] * 500])
SCORES = "".join(f"utt{n} {-25000.5 - n}\n" for n in range(1001))


@pytest.mark.parametrize(
    ("name", "before", "after", "tolerance", "equal"),
    [
        ("x.npy", npy(MASKED), npy(np.concatenate([VALUES * 2, [-1e8] * 500])), 1e-5, False),
        ("x.npy", npy(MASKED), npy(MASKED * (1 + 1e-7)), 1e-5, True),
        ("x.npy", npy(VALUES), npy(with_one(VALUES, VALUES[7] + 1e-3)), 1e-5, False),
        ("x.npy", npy(np.full(20, 0.5)), npy(with_one(np.full(20, 0.5), 0.5001)), 0, False),
        ("x.txt", b"score 0.5\n", b"score 0.5001\n", 0, False),
        ("x.txt", b"score 0.5\n", b"score 0.5001\n", 1e-3, True),
        ("x.txt", f"{SCORES}wer_total 5.1".encode(), f"{SCORES}wer_total 8.9".encode(), 1e-5, False),
        ("x.json", b'{"wer": 5.1, "frames": 1e12}', b'{"wer": 8.9, "frames": 1e12}', 1e-5, False),
    ],
    ids=lambda value: str(value)[:8],
)
def test_no_value_drowns_another_and_compare_agrees(name, before, after, tolerance, equal):
    comparison = Comparison(read(name, before), read(name, after), tolerance=tolerance)
    assert (comparison.first_departure is None) == equal
    Path(f"before-{name}").write_bytes(before)
    assert harness("compare", f"--tolerance={tolerance}", f"before-{name}", name).code == (not equal)


@pytest.mark.parametrize(
    ("name", "before", "tipped", "wrong"),
    [
        ("ids.npy", npy(np.arange(20_000)), npy(with_one(np.arange(20_000), 0)), npy(np.zeros(20_000, int))),
        ("pruned.npy", npy(VALUES), npy(with_one(VALUES, -np.inf)), npy(VALUES * np.nan)),
        ("hyp.txt", b"a_1 one two three", b"a_1 one too three", b"a_1"),
        ("hyp.txt", b"a_1 one two three", b"a_1 one too three", b"a_1 one two tree"),
    ],
    ids=lambda value: str(value)[:8],
)
def test_a_near_tie_excuses_only_what_it_moves(name, before, tipped, wrong):
    reference, noise = read(name, before), {}
    add_noise(noise, Comparison(reference, read(name, tipped)).distances)
    assert Comparison(reference, read(name, tipped), noise).first_departure is None
    assert Comparison(reference, read(name, wrong), noise).first_departure


def test_the_order_of_columns_is_a_note():
    comparison = Comparison(read("m.csv", b"step,loss\n1,0.5\n"), read("m.csv", b"loss,step\n0.5,1\n"))
    assert (comparison.first_departure, [gap.name for gap in comparison.gaps]) == (None, ["m.csv:its columns"])


def test_a_model_whose_class_is_renamed_is_paired_by_its_structure():
    def model(name, gain):
        return Recording(Origin("stack", "cpu"), [Value(OUTPUT, name, "", "0", sketch_array(VALUES * gain))])

    before = model("Encoder", 1)
    assert Comparison(before, paired(before, model("SdpaEncoder", 1))).first_departure is None
    assert Comparison(before, paired(before, model("SdpaEncoder", 2))).first_departure.ruling.error == pytest.approx(
        0.5, rel=0.3
    )


@pytest.mark.parametrize("name", ["model.pt", "model.safetensors"])
def test_a_large_checkpoint_is_read_one_tensor_at_a_time(name, monkeypatch):
    weights = {f"layer{n}.weight": np.full(250_000, n, np.float32) for n in range(40)}
    if name == "model.pt":
        write_document(Path(name), Document("torch", weights))
    else:
        safetensors.numpy.save_file(weights, name)
    whole = {value.part: value.sketch for value in values_in(name)}
    monkeypatch.setattr(file_values, "_LARGE_BYTES", 10**6)
    tracemalloc.start()
    try:
        assert {value.part: value.sketch for value in values_in(name)} == whole
        assert tracemalloc.get_traced_memory()[1] < Path(name).stat().st_size / 5
    finally:
        tracemalloc.stop()
    assert sum(sketch is not None for sketch in whole.values()) == 40
