"""The probes that need a GPU, with the CPU in its place: this tests the probes, and no GPU."""

import importlib

import pytest

from harness.common.known.catalogue import catalogue
from harness.common.layout import CASES

for path in sorted(CASES.glob("known/test_*.py")):
    for name, case in vars(importlib.import_module(f"cases.known.{path.stem}")).items():
        marks = {mark.name: mark for mark in getattr(case, "pytestmark", ())}
        if "probe" in marks and catalogue()[marks["probe"].args[0]].gpu:

            def on_the_cpu(target, *, case=case):
                case(target)

            on_the_cpu.pytestmark = [marks["probe"], marks["needs"], pytest.mark.traits("cpu-only").mark]
            globals()[name] = on_the_cpu
