"""Watches compiled and scripted code from outside, since torch would compile an observer that went in."""

from __future__ import annotations

import functools
from typing import Any, Callable, Tuple

import torch

from harness.common.records.activity import COMPILED, COMPILED_DRAW, FACT, EventLog
from harness.instack.watch.eager import compiled_call, is_capturing, replace_in_eager

Arguments = Tuple[Any, ...]


def is_compiled(module: torch.nn.Module) -> bool:
    return (
        isinstance(module, torch.jit.ScriptModule)
        or type(module).__name__ == "OptimizedModule"
        or vars(module).get("_compiled_call_impl") is not None
    )


class CompiledCalls:
    def __init__(self, events: EventLog, before: Callable[[Arguments], Arguments]) -> None:
        """``before`` is given the arguments of each call, and returns those to go on with."""
        self._events, self._before = events, before

    def watch(self) -> None:
        replace_in_eager(torch.nn.Module, "__call__", self._call_module)
        replace_in_eager(torch, "compile", self._compile)

    def _call_module(self, original: Callable[..., object], *args: Any, **kwargs: object) -> object:
        if not is_compiled(args[0]):
            return original(*args, **kwargs)
        return self._call(functools.partial(original, args[0]), args[1:], kwargs)

    def _compile(self, original: Callable[..., Any], *args: object, **kwargs: object) -> object:
        function = original(*args, **kwargs)
        model = next(iter(args), kwargs.get("model"))
        if model is None or function is model or isinstance(function, (torch.nn.Module, type)):
            return function  # a decorator, which comes here again, or what compiles nothing, or a module

        @functools.wraps(function)
        def call(*args: object, **kwargs: object) -> object:
            if is_capturing():
                return function(*args, **kwargs)
            return self._call(function, args, kwargs)

        return call

    def _call(self, function: Callable[..., object], args: Arguments, kwargs: dict[str, object]) -> object:
        self._events.state(FACT, COMPILED)
        args, states = self._before(args), _generator_states()
        with compiled_call():
            result = function(*args, **kwargs)
        if not all(map(torch.equal, states, _generator_states())):
            self._events.state(FACT, COMPILED_DRAW)
        return result


def _generator_states() -> list[torch.Tensor]:
    if torch.cuda.is_initialized():
        return [torch.get_rng_state(), torch.cuda.get_rng_state()]
    return [torch.get_rng_state()]
