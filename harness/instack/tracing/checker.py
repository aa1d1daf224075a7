"""Runs one operation for the script: copies its inputs, lets it run, and then judges what it did."""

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
from harness.common.records import trace
from harness.common.records.trace import CHECKED, REPEATED, UNCHECKED, OpCall, TraceConfig, TraceWriter
from harness.instack.tracing import outcome
from harness.instack.tracing.judging import Fault, NanWatch, describe_nans, find_fault
from harness.instack.tracing.operation import CannotJudge, Operation
from harness.instack.tracing.other_stack import OtherStack
from harness.instack.tracing.reference import compute_reference
from harness.instack.tracing.source_line import current_line


@dataclass(frozen=True)
class WatchedCall:
    """Holds a call with a copy of its inputs. One that has gone wrong is a finding."""

    call: OpCall
    op: Operation
    before: Snapshot
    fault: Fault | None = None

    def with_call(self, **changes: Any) -> WatchedCall:
        return dataclasses.replace(self, call=dataclasses.replace(self.call, **changes))


class Checker:
    def __init__(self, config: TraceConfig, *, raising: bool = False) -> None:
        self._config, self._raising = config, raising
        self._thread, self._every_thread = threading.local(), types.SimpleNamespace(busy=False)
        self._nans = NanWatch()
        self.deferred: list[WatchedCall] | None = None
        """During a backward pass, findings wait here until their autograd node is known."""
        self._begin_process()
        os.register_at_fork(after_in_child=self._begin_process)

    def _begin_process(self) -> None:
        self._writer: TraceWriter | None = None
        self._inputs_of_last_exception: str | None = None
        self._numbers = itertools.count(1)
        self._other = OtherStack(self._config.against, self._config.folder) if self._config.against else None

    @property
    def writer(self) -> TraceWriter:
        self._writer = self._writer or TraceWriter(self._config.folder)
        return self._writer

    @property
    def is_busy(self) -> bool:
        """Say whether this thread's operations are our own, and not the script's."""
        return getattr(self._thread, "busy", False) or self._every_thread.busy

    @contextlib.contextmanager
    def busy(self, *, everywhere: bool = False) -> Iterator[None]:
        owner: Any = self._every_thread if everywhere else self._thread
        was, owner.busy = getattr(owner, "busy", False), True
        try:
            yield
        finally:
            owner.busy = was

    @contextlib.contextmanager
    def keeping_generators(self, op: Operation) -> Iterator[None]:
        """Undo what our own runs of the operation draw, or a seeded script would take another course."""
        with contextlib.ExitStack() as stack:
            if op.draws:
                gpus = range(torch.cuda.device_count() if torch.cuda.is_initialized() else 0)
                stack.enter_context(torch.random.fork_rng([gpu for gpu in gpus if torch.cuda.memory_reserved(gpu)]))
            yield

    def run(self, op: Operation, args: Any, kwargs: Any) -> Any:
        if self.is_busy:
            return op.function(*args, **kwargs)
        if torch.cuda.is_initialized() and getattr(torch.cuda, "is_current_stream_capturing", bool)():
            self.writer.count(UNCHECKED, op.name, "it is being recorded into a CUDA graph")
            return op.function(*args, **kwargs)
        arguments = {"args": list(args), "kwargs": kwargs}
        try:
            with self.busy():
                before = Snapshot.of(arguments)
        except Exception as error:
            self.writer.count(UNCHECKED, op.name, f"its inputs cannot be copied ({type(error).__name__})")
            return op.function(*args, **kwargs)
        if op.is_kernel:
            for note in before.notes.values():
                note.pop("grad", None)
        call = OpCall(op.name, *current_line(), next(self._numbers), capture.current_rank())
        running = WatchedCall(call, op, before)
        if [call.rank, call.number, op.name] == self._config.save_at:
            self.conclude(running)
        result = self._call(running, arguments)
        with self.busy(), self.keeping_generators(op):
            finding = self._judge(running, outcome.outputs(result, arguments, op.written))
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
            self.writer.count(UNCHECKED, op.name, f"it raises {type(error).__name__} on copies of its inputs")

    def _call(self, running: WatchedCall, arguments: dict[str, Any]) -> Any:
        outer = getattr(self._thread, "in_flight", None)
        self._thread.in_flight = running.call
        self.writer.in_flight(running.call)
        try:
            result = running.op.function(*arguments["args"], **arguments["kwargs"])
            if torch.cuda.is_initialized():
                for device in running.before.gpus:
                    torch.cuda.synchronize(device)  # or its error would surface in a later one
            return result
        except Exception as error:
            self._note_exception(running, error)
            raise
        finally:
            self._thread.in_flight = outer
            self.writer.in_flight(outer)

    def _note_exception(self, running: WatchedCall, error: Exception) -> None:
        """Record the innermost operation that raised, and not the k2 call around it."""
        if getattr(error, "_located", False) or self._raising:
            return
        error._located = True  # type: ignore[attr-defined]
        detail = f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0]}"
        self._report(running.with_call(kind=trace.ERROR, detail=detail))

    def _judge(self, done: WatchedCall, got: list[Any]) -> WatchedCall | None:
        op, before, fault = done.op, done.before, None
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                # k2 makes NaNs on purpose and masks them, so only what its call returns counts.
                may_make_nan = self._config.allow_nan or self._other or self._thread.in_flight
                if not may_make_nan and self._nans.is_made_by(op, before, got, in_backward=self.deferred is not None):
                    self.writer.count(CHECKED, op.name)
                    return done.with_call(kind=trace.NAN, detail=describe_nans(before, got))
                if op.unjudged:
                    raise CannotJudge(op.unjudged)
                if any(isinstance(item, torch.Tensor) for item in before.objects):
                    raise CannotJudge("it takes a sparse, quantized or subclassed tensor")
                reference = self._other.compute(op, before) if self._other else compute_reference(op, before)
                fault = find_fault(op, before, got, reference)
            self.writer.count(CHECKED if reference.independent else REPEATED, op.name)
        except CannotJudge as reason:
            self.writer.count(UNCHECKED, op.name, str(reason))
        except Exception as error:  # the script must go on
            self.writer.count(UNCHECKED, op.name, f"the check itself failed ({type(error).__name__})")
        if not fault:
            return None
        kind = trace.DIFFERS if self._other else trace.MISMATCH
        detail = f"output {fault.output}: {fault.text}"
        return dataclasses.replace(done, fault=fault).with_call(kind=kind, detail=detail)

    def conclude(self, finding: WatchedCall) -> None:
        """Report a finding and stop: whatever the script did from here on would rest on a wrong value."""
        if self._raising:
            outcome.fail(finding.call.op, finding.call.kind, finding.call.detail)
        self._report(finding)
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(OSError, ValueError):
                stream.flush()
        os._exit(1)

    def _report(self, finding: WatchedCall) -> None:
        path = None
        with self.busy(), contextlib.suppress(Exception):  # a finding without its inputs is still one
            path = capture.save(_record(finding), self._config.folder)
        self.writer.report(dataclasses.replace(finding.call, inputs=path))
        if finding.call.kind == trace.ERROR:
            earlier, self._inputs_of_last_exception = self._inputs_of_last_exception, path
            if earlier:
                os.remove(earlier)


def _record(finding: WatchedCall) -> dict[str, Any]:
    op, fault = finding.op, finding.fault
    record = capture.record(op.address, finding.before)
    if op.is_kernel:  # its arguments have been cast already
        record["settings"]["autocast"] = {}
    located = {"op": op.name, "kind": finding.call.kind, "detail": finding.call.detail}
    record["located"] = {**located, "written": list(op.written), "gradients": op.gradients}
    if fault:
        budget = fault.budget and {name: float(getattr(fault.budget, name)) for name in ("mean", "worst", "floor")}
        answer = {"output": fault.output, "aspect": fault.aspect, "budget": budget}
        record["located"].update(answer, expected=torch.tensor(fault.expected), of=outcome.digest(record["call"]))
    return record
