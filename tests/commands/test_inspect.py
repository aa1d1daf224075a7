import dataclasses
import gzip
import io
import math
import os
import pickle
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from benchmarks.lattices import shuffled, trellis
from harness.commands.inspect import Limits, survey
from harness.commands.inspect.lattices import score
from harness.common.errors import BadInput
from harness.common.formats import opening
from harness.common.formats.document import read_document, write_document
from harness.common.formats.lattice import Fsa, Lattice
from harness.common.formats.torch_file import read_torch_file, with_traits
from harness.common.reference import fsa as reference
from harness.readers import read_file
from tests.common.test_torch_file import K2_SAYS, zipped
from tests.lattice_support import BATCH, LATTICES, TEXTS, VECTORS, batch_of, cli, saved, strict_json
from tests.support import shared_path, write

CHAIN = [(0, 1, 1, 0.5), (1, 2, 2, 0.25), (2, 3, -1, 0)]


class Trap:
    def __reduce__(self):
        return os.system, ("touch sprung",)


def problems_of(path, **limits):
    return [(problem.kind, problem.index) for problem in survey(read_file(path), Limits(**limits)).problems]


@pytest.mark.parametrize("name", K2_SAYS)
def test_counts_and_scores_are_k2s(name):
    states, arcs, best, total = K2_SAYS[name]
    outcome = cli("inspect", LATTICES / name, "--json")
    facts = strict_json(outcome)
    assert (outcome.code, facts["kind"], facts["states"], facts["arcs"]) == (0, "lattice", states, arcs)
    for got, want in ((facts["best_scores"], best), (facts["total_scores"], total)):
        assert got == [None if score == -math.inf else pytest.approx(score, abs=1e-6) for score in want]


def test_a_kaldi_lattice_of_another_project():
    facts = cli("inspect", shared_path("outside/kaldi/theanolm_lattice.lat"), "--json").json
    assert (facts["states"], facts["arcs"], facts["best_scores"]) == (24, 39, [pytest.approx(-20218.25)])


def test_a_kaldi_lattice_as_a_decoder_writes_it():
    arcs = ["0 1 7 2.5,1000,3_3_4", "0 2 8 1.25,1010,5_6", "1 3 0 0,200.5,9", "2 3 9 3,150,", "2 4 6 1,900,1_1"]
    path = write("lat.1", "\n".join(["utt-1 ", *arcs, "3 0.5,0,", "4", "", ""]).replace(" ", "\t"))
    facts = cli("inspect", path, "--json").json
    assert (facts["states"], facts["arcs"], facts["best_scores"]) == (6, 7, [-1164.75])
    assert facts["members"][0]["best_path"] == {"labels": [8, 9]}


@pytest.mark.parametrize("command", ["inspect", "replay"])
@pytest.mark.parametrize(
    "entries", [{"call": 5}, {"function": "m:f", "call": {}}], ids=["wrong type", "entries missing"]
)
def test_a_damaged_capture_is_refused(command, entries):
    outcome = cli(command, saved("call.pt", {"harness_capture": 1, **entries}))
    assert (outcome.code, "a damaged capture" in outcome.err) == (2, True)


def agrees_with_the_reference(fsas):
    for fsa, scored in zip(fsas, score(fsas), strict=True):
        assert scored.best == pytest.approx(reference.total_score(fsa, max))
        assert scored.total == pytest.approx(reference.total_score(fsa, reference.log_add))
        assert scored.connected == (reference.connect(fsa).num_states == fsa.num_states)
        if scored.has_path:
            assert fsa.scores[scored.path].sum(dtype=float) == pytest.approx(scored.best)
            assert [0, *fsa.dst[scored.path]] == [*fsa.src[scored.path], fsa.num_states - 1]


@given(VECTORS)
def test_the_sweep_on_small_lattices(lattice):
    agrees_with_the_reference(lattice.fsas)


def test_the_sweep_where_it_changes_between_arrays_and_loops():
    random = np.random.RandomState(0)
    shapes = [(5, 60), (200, 2), (30, 9), (1, 1)]
    agrees_with_the_reference([shuffled(random, trellis(random, *shape)) for shape in shapes])


def test_a_batch():
    outcome = cli("inspect", BATCH, "--json")
    assert (outcome.code, outcome.json["kind"], outcome.json["frames"]) == (0, "batch", [605, 530, 332, 299])
    assert "sense_and_sensibility_01_austen_64kb-0920-2" in cli("inspect", BATCH).out


def test_bad_data_in_lattices():
    members = [
        CHAIN,
        [(0, 1, 1, math.nan), *CHAIN[1:]],
        [*CHAIN[:2], (2, 1, 5, 0), CHAIN[2]],
        [(0, 1, -7, 0), *CHAIN[1:]],
        [(0, 1, 1, 0.5), (1, 3, -1, 0), (2, 1, 1, math.inf)],  # on no path
        [(0, 1, 1, 0.5), (0, 2, 1, 0), (1, 3, -1, 0), (2, 2, 1, 0)],
    ]
    path = saved("bad.pt", [Fsa.of(arcs) for arcs in members])
    assert problems_of(path) == [("nan", 1), ("cycle", 2), ("label", 3), ("infinity", 4), ("cycle", 5)]
    outcome = cli("inspect", path, "--json")
    assert (outcome.code, strict_json(outcome)["best_scores"]) == (1, [0.75, None, None, 0.25, 0.5, 0.5])
    assert "2 -> 1 -> 2" in outcome.out or "1 -> 2 -> 1" in outcome.out
    assert problems_of(saved("good.pt", [Fsa.of(CHAIN)]), vocab_size=2) == [("label", 0)]


def test_a_label_beyond_the_symbol_table():
    document = read_document(LATTICES / "ragged_with_symbols.pt")
    first, second = document.content.fsas
    second = dataclasses.replace(second, labels=np.where(second.labels == 8, 9, second.labels))
    write_document(Path("bad.pt"), document.holding(document.content.with_fsas([first, second])))
    assert problems_of(Path("bad.pt")) == [("label", 1)]


def test_bad_data_in_batches():
    batch = batch_of([100, 90, 80, 20, 60], ["A", "B", "C", "好" * 6, "E"])
    batch["inputs"][1, 17, 3], batch["inputs"][4, 0, 0] = math.nan, -math.inf
    batch["supervisions"]["start_frame"][2] = 21
    path = saved("batch.pt", batch)
    assert problems_of(path) == [("nan", 1), ("length", 2), ("tokens", 3), ("infinity", 4)]
    assert ("tokens", 3) not in problems_of(path, subsampling=2)
    padded = batch_of([100, 90])
    padded["inputs"][1, 95] = math.nan
    assert problems_of(saved("padded.pt", padded)) == [("nan", None)]


def test_nested_tensors_in_npz_and_pt():
    arrays = {"log_probs": np.zeros((9, 2, 5)), "input_lengths": np.array([9, 10]), "target_lengths": np.array([11, 3])}
    np.savez("ctc.npz", **arrays)
    assert problems_of(Path("ctc.npz")) == [("length", 1), ("tokens", 0)]
    on_gpu = with_traits(np.array([1, math.nan], np.float32), device="cuda:3", narrow="bfloat16")
    path = saved("nested.pt", {"a": [(on_gpu,)], "graph": Lattice([Fsa.of(CHAIN)]).as_dict()})
    facts = strict_json(cli("inspect", path, "--json"))
    assert facts["tensors"] == [
        {"name": "a/0/0", "shape": [2], "dtype": "bfloat16", "device": "cuda:3", "min": 1, "max": 1}
    ]
    assert (facts["lattices"][0]["best_scores"], facts["problems"][0]["where"]) == ([0.75], "a/0/0")


def test_a_checkpoint_is_named_for_what_it_is():
    outcome = cli("inspect", saved("epoch-1.pt", {"model": {"linear.weight": np.eye(2)}, "epoch": 1}), "--json")
    assert (outcome.json["kind"], "batch-<uuid>.pt" in outcome.json["notes"][0]) == ("checkpoint", True)


def test_a_pickle_that_names_os_system():
    inside = cli("inspect", zipped("inside.pt", pickle.dumps({"x": [Trap()]})))
    alone = cli("inspect", zipped("alone.pt", pickle.dumps(Trap())))
    assert (inside.code, alone.code) == (1, 2)
    assert all(f"would call {os.system.__module__}.system" in text for text in (inside.out, alone.err))
    assert not Path("sprung").exists()


def archive(entries):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as written:
        for name, data in entries.items():
            written.writestr(name, data)
    return stream.getvalue()


def npy(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


def doubling(times):
    nested = []
    for _ in range(times):
        nested = [nested, nested]
    return nested


REFUSED = {
    "cut short": (LATTICES / "vector.pt").read_bytes()[:9000],
    "damaged or cut": gzip.compress((LATTICES / "vector.pt").read_bytes())[:2000],
    "git lfs pull": b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 5\n",
    "not one written by torch.save": pickle.dumps(Trap()),
    "outside its own folder": archive({"top/data.pkl": pickle.dumps(1), "top/../../x": b""}),
    "claims 80,000,000,000 bytes": archive(
        {"a.npy": npy(np.zeros(1)).replace(b"(1,), }" + b" " * 10, b"(10000000000,), }")}
    ),
    "Python objects": archive({"a.npy": npy(np.array([Trap()]))}),
    "repeats its own parts": archive({"top/data.pkl": pickle.dumps(doubling(40))}),
    "fstprint": b"\xd6\xfd\xb2\x7e\x06\0\0\0vector",
    "limit for gzip": gzip.compress(b"\x80" + bytes(3 * 2**20)),
}


@pytest.mark.parametrize("message", REFUSED)
def test_refusals(message, monkeypatch):
    monkeypatch.setattr(opening, "MAX_UNPACKED_BYTES", 2**20)
    Path("file").write_bytes(REFUSED[message])
    outcome = cli("inspect", "file")
    assert (outcome.code, outcome.err.count("\n"), message in outcome.err) == (2, 1, True), outcome.err
    assert os.listdir() == ["file"]


def test_sizes_beyond_the_limits(monkeypatch):
    states = saved("states.pt", {"arcs": np.array([1, 0, 0, 2**31 - 1, 0, 0], np.int32)})
    assert "claims 2,147,483,647 states" in cli("inspect", states).err
    monkeypatch.setattr(opening, "MAX_BYTES", 2**20)
    np.savez_compressed("bomb.npz", a=np.zeros(2**20))
    assert "the limit is 1 MiB" in cli("inspect", "bomb.npz").err


@settings(max_examples=100, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(["batch", "lattice", "npz"]), st.data())
def test_damage_inside_an_archive_gives_only_clean_errors(kind, data):
    if kind == "npz":
        np.savez("good.npz", x=np.ones((2, 3)), x_lens=np.array([3, 2]))
    small = {**read_torch_file(BATCH), "inputs": np.zeros((4, 605, 1), np.float32)} if kind == "batch" else None
    source = saved("good.pt", small) if small else "good.npz" if kind == "npz" else LATTICES / "ragged_with_symbols.pt"
    with zipfile.ZipFile(source) as good:
        entries = {name: bytearray(good.read(name)) for name in good.namelist()}
    victim = entries[data.draw(st.sampled_from([*entries, *list(entries)[:1] * 4]))]
    for _ in range(data.draw(st.integers(1, 2))):
        victim[data.draw(st.integers(0, min(len(victim) - 1, 1500)))] = data.draw(st.integers(0, 255))
    Path("damaged").write_bytes(archive(entries))
    try:
        outcome = survey(read_document(Path("damaged")), Limits()).facts["kind"]
    except BadInput:
        outcome = "refused"
    assert outcome in ("batch", "lattice", "tensors", "refused")


def test_drawings_and_the_terminal_keep_text_as_text():
    hostile = "<script>alert(1)</script>[bold]\x1b[2J"
    for path in (write("words.txt", f"0 1 {hostile} 0.5\n1 1 a\n1\n"), saved("batch.pt", batch_of([200], [hostile]))):
        outcome = cli("inspect", path, "--draw", "out.svg")
        assert ("[bold]" in outcome.out, "\x1b" in outcome.out) == (True, False)
        drawn = ElementTree.parse("out.svg").getroot()
        assert "<script>alert(1)</script>" in "".join(drawn.itertext())
        assert not [element for element in drawn.iter() if "script" in element.tag]


def test_a_drawing_has_every_arc_and_marks_the_best_path():
    cli("inspect", TEXTS / "k2.txt", "--draw", "out.svg")
    arcs = [element.get("stroke") for element in ElementTree.parse("out.svg").iter() if element.get("marker-end")]
    assert [colour == arcs[0] for colour in arcs] == [True, False, True, False, True, True]
    assert "choose one --member" in cli("inspect", LATTICES / "vector.pt", "--draw", "out.svg").err
    assert cli("inspect", LATTICES / "vector.pt", "--draw", "out.svg", "--member", 1).code == 0
