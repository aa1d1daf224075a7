"""Keeps example inputs when a script exports a model, and later runs each exported file on them.

As a program, its arguments are a folder inside the recording's, the seed of the rounding errors, and the files.
"""

from __future__ import annotations

import functools
import itertools
import os
import sys
import zipfile
from pathlib import Path
from types import ModuleType
from typing import Any, Callable, Iterable, Sequence

import torch

from harness.common.records.activity import UNREAD, EventLog
from harness.common.records.recording import FILE, Value, ValueWriter
from harness.instack.watch.diff.rounding import Perturber
from harness.instack.watch.diff.tensors import sketch_tensor, tensors_in
from harness.instack.watch.eager import replace_in_eager

Example = Sequence[torch.Tensor]
_SUFFIX = ".example"


class ExampleKeeper:
    def __init__(self, folder: str, earlier_inputs: Callable[[], Iterable[Example]]) -> None:
        self._folder, self._earlier_inputs, self._numbers = folder, earlier_inputs, itertools.count()

    def watch_torchscript(self) -> None:
        def save(original: Callable[..., None], *args: object, **kwargs: object) -> None:
            self._keep(self._earlier_inputs())
            original(*args, **kwargs)

        replace_in_eager(torch.jit._script.RecursiveScriptModule, "save", save)

    def watch_onnx(self, onnx: ModuleType) -> None:
        def export(original: Callable[..., object], *args: object, **kwargs: object) -> object:
            inputs = [*args[1:2], kwargs.get("args"), kwargs.get("kwargs")]
            self._keep([[tensor for _, tensor in tensors_in(inputs)]])
            return original(*args, **kwargs)

        replace_in_eager(onnx, "export", export)

    def _keep(self, examples: Iterable[Example]) -> None:
        for example in examples:
            path = f"{self._folder}/{next(self._numbers):06}-{os.getpid()}{_SUFFIX}"
            torch.save([tensor.detach().cpu() for tensor in example], path)


def _load(path: str) -> Callable[..., Any]:
    if zipfile.is_zipfile(path):
        return torch.jit.load(path, map_location="cpu").eval()
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return functools.partial(_run_onnx, onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"]))


def _run_onnx(session: Any, *tensors: torch.Tensor) -> list[torch.Tensor]:
    inputs = {wanted.name: tensor.numpy() for wanted, tensor in zip(session.get_inputs(), tensors)}
    return list(map(torch.from_numpy, session.run(None, inputs)))


def _outputs(path: str, examples: Sequence[Example]) -> list[tuple[str, torch.Tensor]]:
    """Run a file on the first example that it takes."""
    model, refusal = _load(path), RuntimeError("the script gave no model an input, so there is none to run it on")
    for example in examples:
        try:
            with torch.no_grad():
                return list(tensors_in([model(*example)]))
        except Exception as error:  # onnxruntime's errors have no other base class
            refusal = RuntimeError(f"it takes none of the script's inputs: {error}")
    raise refusal


def main(folder: str, perturbation: int, paths: Sequence[str]) -> None:
    events = EventLog(folder)
    writer = ValueWriter(folder, events)
    examples = [torch.load(path) for path in sorted(Path(folder).parent.glob(f"*{_SUFFIX}"))]
    if perturbation:
        examples = list(map(Perturber(perturbation).moved_arguments, examples))
    for path in paths:
        try:
            for place, tensor in _outputs(path, examples):
                writer.write(Value(FILE, path), FILE, f"output {place}", sketch_tensor(tensor))
        except Exception as error:
            events.state(UNREAD, path, str(error).strip().partition("\n")[0])


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), sys.argv[3:])
