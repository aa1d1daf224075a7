"""Running one operation for the script: copy its inputs, let it run, then judge what it did."""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
import os
import sys
import threading
import types
import warnings
from dataclasses import dataclass
from typing import Any, Iterator

import torch

from harness import capture
from harness.capture import Snapshot
from harness.common.records.trace import (
    CHECKED,
    DIFFERS,
    ERROR,
    MISMATCH,
    NAN,
    REPEATED,
    UNCHECKED,
    OpCall,
    TraceWriter,
)
from harness.common.records.trace_config import TraceConfig
from harness.instack.tracing import outcome
from harness.instack.tracing.judging import Fault, find_fault
from harness.instack.tracing.nans import NanWatch, describe_nans
from harness.instack.tracing.operation import Operation, Undecided
from harness.instack.tracing.other_stack import OtherStack
from harness.instack.tracing.reference import second_opinion
from harness.instack.tracing.source_line import current_line


@dataclass(frozen=True)
class Finding:
    suspect: OpCall
    op: Operation
    before: Snapshot
    fault: Fault | None = None


class Checker:
    def __init__(self, orders: TraceConfig, *, raising: bool = False) -> None:
        self._orders, self._raising = orders, raising
        self._thread, self._every_thread = threading.local(), types.SimpleNamespace(busy=False)
        self._nans = NanWatch()
        self.deferred: list[Finding] | None = None
        """During a backward pass, findings wait here until their autograd node is known."""
        self._begin_process()
        os.register_at_fork(after_in_child=self._begin_process)

    def _begin_process(self) -> None:
        self._ledger: TraceWriter | None = None
        self._inputs_of_last_exception: str | None = None
        self._numbers = itertools.count(1)
        self._other = OtherStack(self._orders.against, self._orders.folder) if self._orders.against else None

    @property
    def ledger(self) -> TraceWriter:
        self._ledger = self._ledger or TraceWriter(self._orders.folder)
        return self._ledger

    @property
    def is_busy(self) -> bool:
        """Whether this thread's operations are our own."""
        return getattr(self._thread, "busy", False) or self._every_thread.busy

    @contextlib.contextmanager
    def busy(self, *, everywhere: bool = False) -> Iterator[None]:
        owner: Any = self._every_thread if everywhere else self._thread
        was, owner.busy = getattr(owner, "busy", False), True
        try:
            yield
        finally:
            owner.busy = was

    def run(self, op: Operation, args: Any, kwargs: Any) -> Any:
        if self.is_busy:
            return op.function(*args, **kwargs)
        if torch.cuda.is_initialized() and getattr(torch.cuda, "is_current_stream_capturing", bool)():
            self.ledger.count(UNCHECKED, op.name, "it is being recorded into a CUDA graph")
            return op.function(*args, **kwargs)
        call = {"args": list(args), "kwargs": kwargs}
        try:
            with self.busy():
                before = Snapshot.of(call)
        except Exception as error:
            self.ledger.count(UNCHECKED, op.name, f"its inputs cannot be copied ({type(error).__name__})")
            return op.function(*args, **kwargs)
        for note in before.notes.values() if op.is_kernel else ():
            note.pop("grad", None)
        suspect = OpCall(op.name, *current_line(), next(self._numbers), capture.current_rank())
        if [suspect.rank, suspect.number, op.name] == self._orders.save_at:
            self.conclude(Finding(suspect, op, before))
        result = self._call(Finding(suspect, op, before), call)
        with self.busy():
            finding = self._judge(Finding(suspect, op, before), outcome.outputs(result, call, op.written))
        if finding and self.deferred is not None:
            self.deferred.append(finding)
        elif finding:
            self.conclude(finding)
        return result

    def run_on_copies(self, op: Operation, args: Any, kwargs: Any) -> None:
        """Check a call that the script has not made, and so must not notice."""

        def unseen(*args: Any, **kwargs: Any) -> Any:
            with self.busy():
                return op.function(*args, **kwargs)

        try:
            with self.busy():
                call = Snapshot.of({"args": list(args), "kwargs": kwargs}).restore()
            self.run(dataclasses.replace(op, function=unseen), call["args"], call["kwargs"])
        except outcome.WrongValue:
            raise
        except Exception as error:
            self.ledger.count(UNCHECKED, op.name, f"it raises {type(error).__name__} on copies of its inputs")

    def _call(self, running: Finding, call: dict[str, Any]) -> Any:
        outer = getattr(self._thread, "in_flight", None)
        self._thread.in_flight = running.suspect
        self.ledger.in_flight(running.suspect)
        try:
            result = running.op.function(*call["args"], **call["kwargs"])
            if running.before.used_gpu and torch.cuda.is_initialized():  # or its error would surface in a later one
                for device in {note.get("device", "cpu") for note in running.before.notes.values()}:
                    if device.startswith("cuda"):
                        torch.cuda.synchronize(device)
            return result
        except Exception as error:
            self._note_exception(running, error)
            raise
        finally:
            self._thread.in_flight = outer
            self.ledger.in_flight(outer)

    def _note_exception(self, running: Finding, error: Exception) -> None:
        """The innermost operation counts, and not the k2 call around it."""
        if getattr(error, "_located", False) or self._raising:
            return
        error._located = True  # type: ignore[attr-defined]
        detail = f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0]}"
        self._report(
            dataclasses.replace(running, suspect=dataclasses.replace(running.suspect, kind=ERROR, detail=detail))
        )

    def _judge(self, done: Finding, got: list[Any]) -> Finding | None:
        op, before, fault = done.op, done.before, None
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                # k2 makes NaNs on purpose and masks them, so only what its call returns counts.
                may_make_nan = self._orders.allow_nan or self._other or self._thread.in_flight
                if not may_make_nan and self._nans.is_made_by(op, before, got, in_backward=self.deferred is not None):
                    self.ledger.count(CHECKED, op.name)
                    detail = describe_nans(before, got)
                    return Finding(dataclasses.replace(done.suspect, kind=NAN, detail=detail), op, before)
                if op.unjudged:
                    raise Undecided(op.unjudged)
                if any(isinstance(item, torch.Tensor) for item in before.objects):
                    raise Undecided("it takes a sparse, quantized or subclassed tensor")
                opinion = self._other.opinion(op, before) if self._other else second_opinion(op, before)
                fault = find_fault(op, before, got, opinion)
            self.ledger.count(CHECKED if opinion.independent else REPEATED, op.name)
        except Undecided as reason:
            self.ledger.count(UNCHECKED, op.name, str(reason))
        except Exception as error:  # the script must go on
            self.ledger.count(UNCHECKED, op.name, f"the check itself failed ({type(error).__name__})")
        if not fault:
            return None
        detail = f"output {fault.output}: {fault.text}"
        suspect = dataclasses.replace(done.suspect, kind=DIFFERS if self._other else MISMATCH, detail=detail)
        return Finding(suspect, op, before, fault)

    def conclude(self, finding: Finding) -> None:
        """Whatever the script did from here on would rest on a wrong value."""
        if self._raising:
            outcome.fail(finding.suspect.op, finding.suspect.kind, finding.suspect.detail)
        self._report(finding)
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(OSError, ValueError):
                stream.flush()
        os._exit(1)

    def _report(self, finding: Finding) -> None:
        path = None
        with self.busy(), contextlib.suppress(Exception):  # a finding without its inputs is still one
            path = capture.save(_record(finding), self._orders.folder)
        self.ledger.report(dataclasses.replace(finding.suspect, inputs=path))
        if finding.suspect.kind == ERROR:
            earlier, self._inputs_of_last_exception = self._inputs_of_last_exception, path
            if earlier:
                os.remove(earlier)


def _record(finding: Finding) -> dict[str, Any]:
    op, fault = finding.op, finding.fault
    record = capture.record(op.address, finding.before)
    if op.is_kernel:  # its arguments have been cast already
        record["settings"]["autocast"] = {}
    located = {"op": op.name, "kind": finding.suspect.kind, "detail": finding.suspect.detail}
    record["located"] = {**located, "written": list(op.written), "gradients": op.gradients}
    if fault:
        budget = fault.budget and {name: float(getattr(fault.budget, name)) for name in ("mean", "worst", "floor")}
        answer = {"output": fault.output, "aspect": fault.aspect, "budget": budget}
        record["located"].update(answer, expected=torch.tensor(fault.expected), of=outcome.digest(record["call"]))
    return record
