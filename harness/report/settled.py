"""A run that will not change any more."""

from __future__ import annotations

import dataclasses
from functools import cached_property

from harness.common.known.catalogue import linked
from harness.common.records.result import Result
from harness.common.records.stack import StackRun


class _Settled(StackRun):
    """The report asks each of these dozens of times, and a live run works them out from all its results."""

    @cached_property
    def missing(self) -> list[Result]:
        return super().missing

    @cached_property
    def results(self) -> list[Result]:
        return super().results

    @cached_property
    def failures(self) -> list[Result]:
        return super().failures

    @cached_property
    def targets_covered(self) -> list[str]:
        return super().targets_covered


def settled(run: StackRun) -> StackRun:
    """Failures are linked here and not as they are written, so that old results meet new records too."""
    if isinstance(run, _Settled):
        return run
    fields = {field.name: getattr(run, field.name) for field in dataclasses.fields(run)}
    failures = {key: linked(result) for key, result in run.finished.items() if result.failed}
    return _Settled(**{**fields, "finished": {**run.finished, **failures}})
