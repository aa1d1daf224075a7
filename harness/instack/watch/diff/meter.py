"""Measures each layer's time and peak memory, apart from what recording takes."""

from __future__ import annotations

import contextlib
import functools
import os
import resource
import threading
import time
from dataclasses import dataclass
from typing import Any, Callable, ContextManager, Iterator, Tuple

import torch

from harness.common.records.activity import USAGE, Event, EventLog, LayerUsage
from harness.instack.watch.diff import backward
from harness.instack.watch.eager import replace_in_eager
from harness.instack.watch.module_names import ModuleNames

_Name = Tuple[str, str, bool]
"""The model's class, the module's path, and whether it is its backward pass."""


class _Gauges:
    """Reads Linux's counters of one thread. Each is 0 where the system has none."""

    def __init__(self) -> None:
        self.pid = os.getpid()
        self._files: dict[str, Any] = {}
        for name, mode in (("schedstat", "rb"), ("statm", "rb"), ("status", "rb"), ("clear_refs", "wb")):
            with contextlib.suppress(OSError):
                self._files[name] = open(f"/proc/thread-self/{name}", mode, buffering=0)  # noqa: SIM115

    def _read(self, name: str, default: bytes) -> bytes:
        if name not in self._files:
            return default
        return os.pread(self._files[name].fileno(), 4096, 0)

    def seconds(self) -> float:
        """Read a clock that stands still while the thread waits for a core, so that other programs do not count."""
        waited = int(self._read("schedstat", b"0 0").split()[1])
        return time.perf_counter() - waited / 1e9

    def _resident(self) -> tuple[int, int]:
        """Give the bytes in memory, and those of them that are files, such as a library's code."""
        _, resident, shared, *_ = self._read("statm", b"0 0 0").split()
        return int(resident) * resource.getpagesize(), int(shared) * resource.getpagesize()

    def bytes_now(self) -> int:
        resident, shared = self._resident()
        return resident - shared

    def reset_peak(self) -> None:
        if "clear_refs" in self._files:
            self._files["clear_refs"].write(b"5")

    def peak_bytes(self) -> int:
        _, _, rest = self._read("status", b"").partition(b"VmHWM:")
        return 1024 * int((rest or b"0").split(None, 1)[0]) - self._resident()[1]


class _Stopwatch:
    """Measures one stretch of the script's own work. Once CUDA is in use, it measures the GPU's time and memory."""

    def __init__(self) -> None:
        self.is_running, self.gauges = False, _Gauges()
        self._started, self._faults, self._event = 0.0, 0, None

    def bytes_now(self) -> int:
        if torch.cuda.is_initialized():
            return torch.cuda.memory.memory_allocated()
        return self.gauges.bytes_now()

    def start(self) -> None:
        self.is_running, self._event = True, None
        if torch.cuda.is_initialized():
            torch.cuda.reset_peak_memory_stats()
            self._event = _cuda_event()
            return
        self.gauges.reset_peak()
        self._faults, self._started = _page_faults(), self.gauges.seconds()

    def stop(self) -> tuple[float, int]:
        """Give the seconds since the start, and the most bytes that were in use, or 0 if none was added."""
        self.is_running = False
        if self._event is not None:
            end = _cuda_event()
            end.synchronize()
            return self._event.elapsed_time(end) / 1000, torch.cuda.memory.max_memory_allocated()
        seconds = max(0.0, self.gauges.seconds() - self._started)
        if _page_faults() == self._faults:
            return seconds, 0
        return seconds, self.gauges.peak_bytes()


def _cuda_event() -> Any:
    event = torch.cuda.Event(enable_timing=True)
    event.record()
    return event


def _page_faults() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt


@dataclass
class _Running:
    name: _Name
    bytes_before: int
    seconds: float = 0.0
    most_bytes: int = 0

    def add(self, seconds: float, most_bytes: int) -> None:
        self.seconds, self.most_bytes = self.seconds + seconds, max(self.most_bytes, most_bytes)


class _Timeline:
    """The layers that are running in one thread, and what each has taken since the outermost began."""

    def __init__(self, events: EventLog) -> None:
        self._events, self.stopwatch = events, _Stopwatch()
        self._running: list[_Running] = []
        self._totals: dict[_Name, tuple[float, int]] = {}

    def pause(self) -> None:
        if self.stopwatch.is_running:
            self._running[-1].add(*self.stopwatch.stop())

    def resume(self) -> None:
        if self._running:
            self.stopwatch.start()

    def enter(self, name: _Name) -> None:
        self.pause()
        self._running.append(_Running(name, self.stopwatch.bytes_now()))
        self.resume()

    def leave(self) -> None:
        if not self._running:
            return
        self.pause()
        ended = self._running.pop()
        seconds, peak = self._totals.get(ended.name, (0.0, 0))
        self._totals[ended.name] = seconds + ended.seconds, max(peak, ended.most_bytes - ended.bytes_before)
        if self._running:
            self._running[-1].add(ended.seconds, ended.most_bytes)
        self.resume()

    def report(self) -> None:
        if self._totals and not self._running:
            usage = [LayerUsage(*name, *taken) for name, taken in self._totals.items()]
            self._events.add(Event(USAGE, "", usage=usage))
            self._totals = {}


class Meter:
    def __init__(self, events: EventLog, names: ModuleNames, *, is_on: bool) -> None:
        self._events, self._names, self._is_on = events, names, is_on
        self._threads = threading.local()
        self._backward: _Timeline | None = None

    def watch(self) -> None:
        if self._is_on:
            replace_in_eager(torch.nn.Module, "__call__", self._call)
        backward.watch(self._backward_pass)

    @property
    def _timeline(self) -> _Timeline:
        if self._backward and backward.is_running():
            return self._backward
        timeline = getattr(self._threads, "timeline", None)
        if timeline is None or timeline.stopwatch.gauges.pid != os.getpid():
            timeline = self._threads.timeline = _Timeline(self._events)
        return timeline

    def paused(self) -> ContextManager[None]:
        if self._is_on:
            return self._paused()
        return contextlib.nullcontext()

    @contextlib.contextmanager
    def _paused(self) -> Iterator[None]:
        timeline = self._timeline
        was_running = timeline.stopwatch.is_running
        timeline.pause()
        try:
            yield
        finally:
            if was_running:
                timeline.resume()

    @contextlib.contextmanager
    def measuring(self, owner: str, module: str) -> Iterator[None]:
        timeline = self._timeline
        timeline.enter((owner, module, False))
        try:
            yield
        finally:
            timeline.leave()
            timeline.report()

    def _call(self, original: Callable[..., Any], *args: Any, **kwargs: object) -> Any:
        name = self._names.of(args[0])
        if name is None or backward.is_running():
            return original(*args, **kwargs)
        with self.measuring(*name):
            result = original(*args, **kwargs)
        output = result
        if isinstance(result, tuple) and result:
            output = result[0]
        # A module that returns what one inside it gave has no backward pass of its own.
        if type(output) is torch.Tensor and output.grad_fn and __name__ not in output.grad_fn.metadata:
            output.grad_fn.metadata[__name__] = True
            hook = functools.partial(self._begin_backward_of, (*name, True))
            output.register_hook(torch.utils.hooks.unserializable_hook(hook))
        return result

    @contextlib.contextmanager
    def _backward_pass(self) -> Iterator[None]:
        if self._backward:  # checkpointing starts a pass within a pass
            yield
            return
        timeline = self._backward = _Timeline(self._events)
        try:
            yield
        finally:
            self._backward = None
            timeline.leave()
            timeline.report()

    def _begin_backward_of(self, name: _Name, gradient: torch.Tensor) -> None:
        """A layer's backward pass lasts from when the gradient of its output is ready until that of another's is."""
        if self._backward:
            self._backward.leave()
            self._backward.enter(name)
