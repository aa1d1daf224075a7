"""Seeds a script's generators, watches what it prints and writes, and records its values once it imports torch."""

from __future__ import annotations

import functools
import json
import random
from types import ModuleType
from typing import TYPE_CHECKING, Any

from harness.common.records.activity import EventLog
from harness.common.system.injection import inject_once
from harness.instack.watch.diff import clocks, printing, writing

if TYPE_CHECKING:
    from harness.instack.watch.diff.torch_observer import TorchObserver
    from harness.instack.watch.hook import Action


def start(settings_file: str) -> DiffObserver:
    # The file holds a RecordingConfig, whose own module would import NumPy ahead of the script.
    with open(settings_file, encoding="utf-8") as stream:
        settings = json.load(stream)
    random.seed(0)
    inject_once(settings["inject"])
    events = EventLog(settings["folder"])
    printing.watch_streams(events)
    writing.watch_files(events)
    if settings["skews_clocks"]:
        clocks.skew()
    return DiffObserver(settings, events)


class DiffObserver:
    def __init__(self, settings: dict[str, Any], events: EventLog) -> None:
        self._settings, self._events = settings, events
        self._torch: TorchObserver | None = None

    @property
    def on_import(self) -> dict[str, Action]:
        return {
            "logging": functools.partial(printing.watch_log_files, self._events),
            "numpy.random": lambda numpy_random: numpy_random.seed(0),
            "torch": self._watch_torch,
            "torch.onnx": self._watch_onnx,
            "k2": self._watch_k2,
        }

    def _watch_torch(self, torch: ModuleType) -> None:
        from harness.instack.watch.diff.torch_observer import TorchObserver  # late, as it loads NumPy and torch

        self._torch = TorchObserver(self._settings, self._events)
        writing.watch_torch_save(self._events, torch)
        printing.watch_description(self._events, torch.nn.Module)

    def _watch_onnx(self, onnx: ModuleType) -> None:
        if self._torch:  # or else torch itself is importing it
            self._torch.examples.watch_onnx(onnx)

    def _watch_k2(self, k2: ModuleType) -> None:
        if self._torch and hasattr(k2, "Fsa"):  # where k2 has no wheel, people put a stub in its place
            self._torch.watch_k2()
