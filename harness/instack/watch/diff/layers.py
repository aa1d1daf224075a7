"""Records what goes into and comes out of each module, forward and backward."""

from __future__ import annotations

import threading
from typing import Any, Callable

import torch

from harness.common.records import recording
from harness.common.records.activity import COMPILED_FUNCTION, FACT
from harness.common.records.recording import RecordingConfig, Value
from harness.instack.watch.diff import backward
from harness.instack.watch.diff.authors import is_script
from harness.instack.watch.diff.compiled import is_compiled
from harness.instack.watch.diff.tensors import TensorWriter, tensors_in
from harness.instack.watch.diff.weights import WeightRecorder
from harness.instack.watch.eager import is_plain, replace_in_eager
from harness.instack.watch.module_names import ModuleNames
from harness.instack.watch.source_line import calling_line

_MOST_EXAMPLES = 8


class _Calls(threading.local):
    def __init__(self) -> None:
        self.running: list[tuple[str, torch.nn.Module]] = []
        """The modules that are running in this thread, with their paths, the outermost first."""


class LayerRecorder:
    def __init__(
        self, writer: TensorWriter, names: ModuleNames, weights: WeightRecorder, config: RecordingConfig
    ) -> None:
        self.writer, self._names, self._weights, self._config = writer, names, weights, config
        self._calls = _Calls()
        self._inner_outputs: dict[int, list[tuple[torch.nn.Module, object]]] = {}
        """By the id of a compiled module, what the modules inside it gave in its latest call."""
        self.examples: dict[tuple[str, str], tuple[torch.Tensor, ...]] = {}
        """The first arguments of each model, on which its exports can be run."""

    @property
    def running_module(self) -> str | None:
        if not self._calls.running:
            return None
        return self._calls.running[-1][0]

    def watch(self) -> None:
        # Patch `__call__`, so that the module's hooks are included.
        replace_in_eager(torch.nn.Module, "__call__", self._call)

    def before_compiled_code(self) -> None:
        """Watch every weight if a compiled function is called by itself, since it may use any module unseen."""
        if not self._calls.running:
            self.writer.events.state(FACT, COMPILED_FUNCTION)
            self._weights.record_new(self._names.living(), *calling_line())

    def _call(self, original: Callable[..., Any], *args: Any, **kwargs: object) -> Any:
        module, args = args[0], args[1:]
        name, caller = self._names.of(module), self.running_module
        if name is None or self._is_parametrization(module) or not self.writer.has_room(is_outermost=caller is None):
            return original(module, *args, **kwargs)
        # Checkpointing repeats calls, and releases differ in how many. Their gradients are the only ones, though.
        is_recorded = self._config.is_format_1 or not backward.is_running()

        with self.writer.meter.paused():
            file, line = calling_line()
            is_optional = not is_recorded or self._is_optional(module, file)
            call = Value(recording.INPUT, *name, caller=caller, file=file, line=line, is_optional=is_optional)
            if is_recorded:
                self._record_inputs(module, call, args, kwargs)
            if self._config.opens_compiled and is_compiled(module):
                self._open(module)
            args, named = self._with_hooks((args, tuple(kwargs.values())), call, recording.INPUT_GRADIENT)

        self._calls.running.append((call.module, module))
        try:
            result = original(module, *args, **dict(zip(kwargs, named)))
        finally:
            self._calls.running.pop()

        with self.writer.meter.paused():
            if is_recorded:
                self._record_inner_outputs(module, call)
                self._record_outputs(call, result)
                if caller is None:
                    self._weights.record_buffers(module, call)
            if isinstance(result, (torch.Tensor, tuple)):
                return self._with_hooks(result, call, recording.OUTPUT_GRADIENT)
            for place, tensor in tensors_in(result):
                if tensor.grad_fn:
                    tensor.register_hook(self.writer.hook(call, recording.OUTPUT_GRADIENT, place))
            return result

    def _is_parametrization(self, module: torch.nn.Module) -> bool:
        """Say whether a module computes a weight whenever that is read, which some releases do more often."""
        kind = type(module)
        if kind.__name__.startswith("Parametrized") and not self._config.is_format_1:  # the layer that has the weight
            return False
        return kind.__module__.startswith("torch.nn.utils.parametriz")

    def _is_optional(self, module: torch.nn.Module, file: str | None) -> bool:
        """Say whether another release may compute the calling module without this one, as a fused kernel does."""
        if not self._calls.running:
            return False
        parent = self._calls.running[-1][1]
        is_in_torch = type(parent).forward.__module__.startswith("torch.") and not isinstance(
            parent, torch.nn.Sequential
        )
        return is_in_torch or not is_script(file or "<frozen>") or next(module.parameters(), None) is None

    def _record_inputs(
        self, module: torch.nn.Module, call: Value, args: tuple[Any, ...], kwargs: dict[str, object]
    ) -> None:
        inputs = [tensor for _, tensor in tensors_in([*args, *kwargs.values()])]
        if call.caller is not None:
            if inputs and inputs[0].is_floating_point():  # the others are masks and such, whose forms vary by release
                self.writer.record(call, recording.INPUT, "0", inputs[0])
            return
        for index, tensor in enumerate(inputs):
            self.writer.record(call, recording.INPUT, str(index), tensor)
        self._weights.record_new(module.modules(), call.file, call.line)
        if len(self.examples) < _MOST_EXAMPLES and all(map(is_plain, inputs)):
            self.examples.setdefault((call.owner, call.module), tuple(tensor.detach() for tensor in inputs))

    def _record_outputs(self, call: Value, result: object) -> None:
        for place, tensor in tensors_in(result):
            self.writer.record(call, recording.OUTPUT, place or "0", tensor)

    def _open(self, compiled: torch.nn.Module) -> None:
        """Put a hook on each module inside a compiled one. torch then makes their outputs those of its graph too."""
        if id(compiled) in self._inner_outputs:
            return
        outputs = self._inner_outputs[id(compiled)] = []

        def keep(module: torch.nn.Module, inputs: object, output: object) -> None:
            if isinstance(output, torch.Tensor):
                output = output.detach().clone()  # what follows may work in place
            outputs.append((module, output))

        for module in compiled.modules():
            if not is_compiled(module) and self._names.of(module) != self._names.of(compiled):
                module.register_forward_hook(keep)

    def _record_inner_outputs(self, compiled: torch.nn.Module, call: Value) -> None:
        outputs = self._inner_outputs.get(id(compiled), [])
        for module, output in outputs:
            name = self._names.of(module)
            if name:
                inner = Value(recording.OUTPUT, *name, caller=call.module, file=call.file, line=call.line)
                self._record_outputs(inner, output)
        outputs.clear()

    def _with_hooks(self, tree: Any, call: Value, role: str) -> Any:
        """Put a view in place of each tensor that takes a gradient, and record the gradient that passes that view.

        The tensor's own gradient would have its other uses added in, so that no one module could be blamed for it.
        """
        views: dict[int, torch.Tensor] = {}  # attention asks whether its query *is* its key

        def visit(node: Any) -> Any:
            if type(node) is tuple:  # a list or a dict may be shared, and so cannot be rebuilt
                return tuple(map(visit, node))
            if type(node) is not torch.Tensor or not (node.requires_grad and is_plain(node)):
                return node
            if id(node) not in views:
                views[id(node)] = node.view_as(node)
                views[id(node)].register_hook(self.writer.hook(call, role, str(len(views) - 1)))
            return views[id(node)]

        if not torch.is_grad_enabled():
            return tree
        return visit(tree)
