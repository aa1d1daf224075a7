"""For cases written outside the project. With the ``target`` fixture, this is the whole Python API."""

from harness.compare.budget import Budget
from harness.errors import NotRun
from harness.pipeline.place import Place
from harness.plugin.runner import TargetRunner

__all__ = ["Budget", "NotRun", "Place", "TargetRunner"]
