"""``harness compare`` on tensors, and text whose members are easy to misread."""

import numpy as np
import pytest

from harness.common.compare.documents import compare_documents
from harness.common.errors import BadInput
from harness.common.formats.document import Document, read_document
from tests.support import write

LOWEST = np.finfo(np.float32).min
ARC = "0 1 5 1,1,1\n1\n"


def differences(a, b):
    return [verdict.message for _, verdict in compare_documents(a, b, 1e-5, lambda *_: None)]


@pytest.mark.parametrize(
    ("a", "b", "equal"),
    [
        ([-1e9, -1e9, 1], [-1e9, -1e9, -500], False),
        ([LOWEST, -1, -2], [LOWEST, 77, -2], False),
        ([-1e4, 0.001], [-1e4, 0.05], False),
        ([1e200, 1], [-1e200, 1], False),
        ([1e-7, 2e-7], [0, 0], False),
        ([0, 0], [1e-7, 2e-7], False),
        ([-1e9, 1, 0, np.nan], [-1.000001e9, 1.000001, 1e-7, np.nan], True),
    ],
)
def test_a_mask_hides_no_difference(a, b, equal):
    assert (not differences(Document("npy", np.array(a, float)), Document("npy", np.array(b, float)))) == equal


def test_other_kaldi_keys_are_a_difference():
    a, b = (read_document(write(name, f"u1\n{ARC}\n{name}\n{ARC}")) for name in ("u2", "zz"))
    assert differences(a, b) == ["the keys differ: 'u2' in A where B has 'zz'"]


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        (f"u1\n{ARC}\n17\n\n18\n{ARC}", ["u1", "17", "18"]),
        (f"u1\n{ARC}\n17\n2 1 5 1,1,1\n1\n", ["u1", "17"]),
        (f"u1\n{ARC}".replace("\n", "\n\n"), ["u1"]),
    ],
)
def test_kaldi_keys_that_are_numbers(text, keys):
    assert list(read_document(write("lattices", text)).content.keys) == keys


def test_openfst_keeps_a_states_last_cost_and_blames_the_mistyped_line():
    (fsa,) = read_document(write("twice", "0 1 1 1 0.5\n1 1.5\n1 2.5\n")).content.fsas
    assert fsa.scores.tolist() == [-0.5, -2.5]
    with pytest.raises(BadInput, match="line 3"):
        read_document(write("typo", "0 1 5 0.5\n1 2 6 0.5\n2 3 7 0.5x\n3\n"))
