"""The census is read rightly, most of it is checked, and the manual lists the rest."""

import ast
import json
import re

from tests.support import ROOT
from tools.census.coverage import CENSUS, FORMAT, checked, computing
from tools.census.reading import calls, imported_names


def test_95_percent_is_checked_and_the_manual_lists_the_rest():
    assert json.loads(CENSUS.read_text())["format"] == FORMAT
    operations = computing()
    unchecked = operations - checked()
    assert len(operations) > 400
    assert len(unchecked) <= 0.05 * len(operations)
    section = (ROOT / "docs/development/census.md").read_text().partition("## Not checked")[2].partition("\n## ")[0]
    rows = "".join(line.split("|")[1] for line in section.splitlines() if line.startswith("|"))
    assert set(re.findall("`([^`]+)`", rows)) == unchecked
    assert (
        f"{len(operations - unchecked)} of the {len(operations)}"
        in (ROOT / "docs/development/measurements.md").read_text()
    )


def test_calls_are_found_under_any_alias_and_other_libraries_are_left_out():
    tree = ast.parse(
        "import numpy as np, torch.nn.functional as F\n"
        "from k2 import ragged\n"
        "from torch.nn.utils import clip_grad_norm_ as clip\n"
        "F.pad(x, pad=1); clip(x); ragged.cat(x, axis=0); x.t().sum(dim=0); np.sum(x); x.append(1); F.relu"
    )
    assert sorted(calls(tree, imported_names(tree), {"sum": "torch.Tensor.sum"})) == [
        ("k2.ragged.cat", ["axis"]),
        ("torch.Tensor.sum", ["dim"]),
        ("torch.nn.functional.pad", ["pad"]),
        ("torch.nn.utils.clip_grad_norm_", []),
    ]
