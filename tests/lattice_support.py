"""What the tests of inspect, compare and reduce share."""

import io
import json
import math
import operator
from collections import defaultdict
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import numpy as np
import pytest

from harness.cli import main
from harness.common.formats.lattice import Lattice
from harness.common.formats.torch_writer import write_torch_file
from harness.common.layout import FIXTURES
from harness.instack.inputs import lattices
from harness.instack.inputs.hypothesis_bridge import strategy
from tests.support import ROOT, Outcome

TEXTS, LATTICES, BATCH = ROOT / "tests/data/lattices", FIXTURES / "lattices", FIXTURES / "batches/lhotse.pt"
VECTORS = strategy(lattices.fsa_vector)
FSAS = strategy(lambda draw: lattices.fsa(draw, draw.choice(["none", "plain", "ragged"])))


def cli(*arguments):
    """The command in this process, which spares each call a Python's start."""
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        return Outcome(main(list(map(str, arguments))), out.getvalue(), err.getvalue())


def strict_json(outcome):
    return json.loads(outcome.out, parse_constant=lambda name: pytest.fail(f"{name} is not JSON"))


def saved(name, content):
    write_torch_file(Path(name), Lattice(content).as_dict() if isinstance(content, list) else content)
    return Path(name)


def batch_of(lengths, texts=None):
    inputs = np.random.RandomState(0).randn(len(lengths), max(lengths), 8).astype(np.float32)
    columns = {"sequence_idx": range(len(lengths)), "start_frame": [0] * len(lengths), "num_frames": lengths}
    supervisions = {name: np.array(column, np.int32) for name, column in columns.items()}
    supervisions["text"] = texts or [f"THIS IS NUMBER {index}" for index in range(len(lengths))]
    return {"inputs": inputs, "supervisions": supervisions}


def meaning(fsa, plus=operator.add):
    """By listing every path: each pair of label and output sequences, and its probability."""
    weights, outputs, pending = defaultdict(float), fsa.outputs(), [(0, (), (), 0.0)]
    while pending:
        state, read, written, score = pending.pop()
        if state == fsa.num_states - 1:
            weights[read, written] = plus(weights[read, written], math.exp(score))
        for arc in np.flatnonzero(fsa.src == state):
            label = (int(fsa.labels[arc]),) * int(fsa.labels[arc] > 0)
            pending.append((fsa.dst[arc], read + label, written + outputs[arc], score + fsa.scores[arc]))
    return dict(weights)
