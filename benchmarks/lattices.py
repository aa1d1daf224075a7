"""``inspect``, ``compare`` and ``reduce`` on a 355 MiB lattice, each beside its peer.

Each figure is of a whole process. The lattices are generated in a
temporary folder, which needs 2 GiB. The peer of ``inspect`` is real k2, which is installed if need be.
"""

from __future__ import annotations

import multiprocessing
import shutil
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks.table import Cost, Row, beside, cost_of, cost_of_harness
from harness.common.formats.document import Document, write_document
from harness.common.formats.lattice import Fsa, Lattice
from harness.common.formats.saved_lattice import SavedLattice
from harness.common.formats.torch_writer import write_torch_file

K2_STACK = "torch1.13-k2"
MARKED_LABEL = 777
"""On one arc only."""
_VOCABULARY, _ARCS_PER_STATE, _REPEATS = 500, 3, 3
# Members, frames, and states per frame. The first has 18.6 million arcs, as the lattice of k2-fsa/k2#1204 had.
_FULL, _USUAL = (300, 518, 40), (30, 518, 40)
_TEN_TIMES = {"deeper": (30, 5180, 40), "wider": (30, 518, 400)}
_TEXT = (834, 200)
_LOAD = "import sys, json, k2, torch; fsas = k2.Fsa.from_dict(torch.load(sys.argv[1]))\n"
_K2_SCORES = _LOAD + "print(json.dumps([fsas.get_tot_scores(True, log).tolist() for log in (False, True)]))"
_INJECTED = {
    "one arc": f"assert not (k2.connect(fsas).labels == {MARKED_LABEL}).any(), 'injected fault'",
    "46,342 states": "assert fsas.arcs.tot_size(1) < 46342, 'injected fault'",
}


def trellis(random: np.random.RandomState, frames: int, width: int) -> Fsa:
    """As a decoder leaves one: connected, top-sorted, a layer of states per frame, and half its labels blank."""
    inner = np.arange((frames - 1) * width).repeat(_ARCS_PER_STATE)
    onward = random.randint(width, size=len(inner))
    onward[::_ARCS_PER_STATE] = inner[::_ARCS_PER_STATE] % width  # so that every state is entered
    layer, final = np.arange(width), frames * width + 1
    src = np.concatenate([0 * layer, 1 + inner, final - width + layer]).astype(np.int32)
    dst = np.concatenate([1 + layer, 1 + (inner // width + 1) * width + onward, 0 * layer + final]).astype(np.int32)
    labels = (random.randint(1, _VOCABULARY, len(src)) * random.randint(2, size=len(src))).astype(np.int32)
    outputs = np.where(random.rand(len(src)) < 0.3, labels, 0).astype(np.int32)
    labels[-width:] = outputs[-width:] = -1
    scores = -random.exponential(2, len(src)).astype(np.float32)
    return Fsa(final + 1, src, dst, labels, scores, {"aux_labels": outputs})


def shuffled(random: np.random.RandomState, fsa: Fsa) -> Fsa:
    """The same FSA, with other state numbers and another order of arcs."""
    if not fsa.num_states:
        return fsa
    state = np.concatenate([[0], 1 + random.permutation(fsa.num_states - 2), [fsa.num_states - 1]])
    arcs = random.permutation(fsa.num_arcs)
    return fsa.take(arcs[np.argsort(state[fsa.src[arcs]], kind="stable")], state, fsa.num_states)


def generate(path: Path, shape: tuple[int, int, int], *, renumbered: bool = False, marked: bool = True) -> Path:
    random = np.random.RandomState(0)
    fsas = [trellis(random, *shape[1:]) for _ in range(shape[0])]
    if marked:
        victim = fsas[random.randint(len(fsas))]
        victim.labels[random.randint(victim.num_arcs - shape[2])] = MARKED_LABEL
    write_torch_file(path, Lattice([shuffled(random, fsa) for fsa in fsas] if renumbered else fsas).as_dict())
    return path


def _generated(path: Path, shape: tuple[int, int, int], **options: bool) -> Path:
    """Elsewhere, since a child's peak memory starts from its parent's."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(generate, path, shape, **options).result()


def _against_k2(full: Path) -> Row:
    python = cost_of_harness("stacks", "fetch", f"--stack={K2_STACK}").answer["stacks"][0]["python"]
    ours, k2 = (
        cost_of_harness("inspect", full, repeats=_REPEATS),
        cost_of(python, "-c", _K2_SCORES, full, repeats=_REPEATS),
    )
    np.testing.assert_allclose([ours.answer["best_scores"], ours.answer["total_scores"]], k2.answer, atol=1e-6)
    return beside(f"`inspect` of {full.stat().st_size / 2**20:.0f} MiB, with both scores", ours, "k2", k2, "1 and 0.5")


def _against_openfst(folder: Path) -> Row:
    text = folder / "lattice.txt"
    saved = SavedLattice(Lattice([trellis(np.random.RandomState(0), *_TEXT)]), is_vector=False)
    write_document(text, Document("openfst", saved))
    work, ours = (
        f"`inspect` of a text lattice of {saved.num_arcs:,} arcs",
        cost_of_harness("inspect", text, repeats=_REPEATS),
    )
    if not shutil.which("fstcompile"):
        return work, str(ours), "not run: OpenFst is absent", "", "3 times"
    script = 'fstcompile "$0" | fstshortestdistance --reverse | sed -n "1s/.*\\t//p"'
    peer = cost_of("sh", "-c", script, text, repeats=_REPEATS)
    np.testing.assert_allclose(ours.answer["best_scores"], [-peer.answer], 1e-5)
    return (
        work,
        f"{ours.seconds:.1f} s",
        f"OpenFst: {peer.seconds:.1f} s",
        f"{ours.seconds / peer.seconds:.1f} times",
        "3 times",
    )


def _scaling(folder: Path) -> Iterator[Row]:
    """Linear is at most ten times the cost for ten times the arcs."""

    def costs(shape: tuple[int, int, int]) -> dict[str, Cost]:
        one = _generated(folder / "a.pt", shape)
        other = _generated(folder / "b.pt", shape, renumbered=True, marked=True)
        found = {
            "`inspect`": cost_of_harness("inspect", one, repeats=_REPEATS),
            "`compare`, renumbered": cost_of_harness("compare", one, other),
        }
        _generated(other, shape, renumbered=True, marked=False)
        return {**found, "`compare`, one label changed": cost_of_harness("compare", one, other, code=1)}

    usual = costs(_USUAL)
    for name, shape in {"the members": _FULL, **_TEN_TIMES}.items():
        for work, cost in costs(shape).items():
            yield beside(f"{work}: 10 times {name}", cost, "35 MiB", usual[work], "10 and 10")


def _reductions(full: Path) -> Iterator[Row]:
    for name, fault in _INJECTED.items():
        options = ["-o", full.with_name("small.pt"), f"--stack={K2_STACK}"]
        cost = cost_of_harness("reduce", full, *options, "--", "python", "-c", _LOAD + fault, "{}")
        runs, threshold = cost.answer["runs"], cost.answer["threshold"]
        found = f"threshold {threshold:,}" if threshold else f"{cost.answer['after']['arcs']} arcs"
        ours = f"{found} in {runs} runs, {cost.seconds:.0f} s"
        yield f"`reduce` of 355 MiB, injected fault: {name}", ours, "", "", "100 runs, 300 s"


def measure() -> Iterator[Row]:
    with tempfile.TemporaryDirectory(prefix="harness-bench-") as folder:
        full = _generated(Path(folder, "full.pt"), _FULL)
        yield _against_k2(full)
        yield _against_openfst(Path(folder))
        yield from _scaling(Path(folder))
        yield from _reductions(full)
