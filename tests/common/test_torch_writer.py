import pickle
from collections import OrderedDict
from pathlib import Path

import numpy as np
import pytest

from harness.common.formats.document import read_document, write_document
from harness.common.formats.torch_file import read_torch_file, traits, with_traits
from harness.common.formats.torch_writer import write_torch_file
from tests.common.test_torch_file import K2_SAYS, zipped
from tests.lattice_support import BATCH, LATTICES, cli, saved


class Node(dict):
    pass


@pytest.mark.parametrize("path", [BATCH, *(LATTICES / name for name in K2_SAYS)], ids=lambda path: path.name)
def test_what_was_read_is_written_back(path):
    write_document(Path("once.pt"), read_document(path))
    write_document(Path("twice.pt"), read_document(Path("once.pt")))
    assert cli("compare", path, "once.pt", "--tolerance=0").code == 0
    assert cli("inspect", "once.pt", "--json").json == cli("inspect", path, "--json").json
    assert Path("once.pt").read_bytes() == Path("twice.pt").read_bytes()


def test_records_load_as_the_objects_that_they_were():
    node = Node(a=1)
    node.itself, node.data = node, [b"\xff", {1, 2}, OrderedDict(z=Path("p")), np.eye(2, 3, dtype="f4").T, Node]
    write_torch_file(Path("out.pt"), read_torch_file(zipped("in.pt", pickle.dumps(node, 2))), pre_zip=True)
    with open("out.pt", "rb") as stream:
        *_, loaded = (pickle.load(stream) for _ in range(4))
    assert (type(loaded), loaded, loaded.itself is loaded) == (Node, {"a": 1}, True)
    assert repr(loaded.data) == repr(node.data)


def test_a_view_keeps_its_strides_and_device_but_not_what_lay_in_its_gaps():
    whole = np.full((4, 6), 0x5EC2E7, np.int32)
    whole[:, ::2] = np.arange(12).reshape(4, 3)
    view = with_traits(whole[:, ::2].T, device="cuda:1")
    first, second = read_torch_file(saved("view.pt", (view, view)))
    assert (first.tolist(), first.strides, traits(first)) == (view.tolist(), view.strides, {"device": "cuda:1"})
    assert first is second
    assert whole[0, 1].tobytes() not in Path("view.pt").read_bytes()
