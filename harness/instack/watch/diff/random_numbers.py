"""Makes torch's random numbers the same on every build and device, by drawing them from NumPy's ``RandomState``.

A draw depends on the script's seed, on its kind and size, and on how many like it came before. So a library that draws
once more in one release, or on one device, does not change all the weights and dropout masks that follow.
"""

from __future__ import annotations

import collections
import functools
import hashlib
import math
import threading
import weakref
from dataclasses import dataclass
from typing import Any, Callable, Tuple

import numpy as np
import torch
from torch import Generator, Tensor

from harness.instack.watch.diff.own_draws import OwnDraws
from harness.instack.watch.eager import is_plain, replace_in_eager

_CHUNK = 2**16  # it stays in the processor's cache
_UNIFORM_STEPS = 2**24  # each is exact in float32, so none rounds up to 1
_MOST_REPEATS = 8  # beyond these, a loop may be waiting for other numbers
_Memory = Tuple[int, int]
Draw = Callable[[np.random.RandomState, int], np.ndarray]


@dataclass
class _Initialised:
    """Stands for the first draw into a tensor."""

    seed: int
    kind: str
    key: int
    repeats: int = 0


class _Draws:
    """Counts the draws since a generator was seeded.

    After each draw the generator is given a new seed, which stands for all the draws so far. Whatever seeds, saves or
    restores a generator, as activation checkpointing does, therefore acts on our numbers too.
    """

    def __init__(self) -> None:
        self._before: dict[int, tuple[int, str]] = {}
        """For each seed that we gave: the one before it, and the draw between them."""
        self._latest: dict[int, tuple[int, collections.Counter[str]]] = {}
        self._state, self._lock = np.random.RandomState(0), threading.Lock()
        self._parameters: dict[_Memory, tuple[weakref.ref[Tensor], _Initialised | None]] = {}
        """A weak reference to each parameter, and its first draw."""
        self._last: tuple[Tensor, _Initialised] | None = None
        """The last tensor that was drawn into, which may yet become a parameter."""

    def fill(self, tensor: Tensor, generator: Generator | None, kind: str, draw: Draw, chunk: int = _CHUNK) -> Tensor:
        if not is_plain(tensor) or tensor.is_complex() or not tensor.numel():
            return tensor
        values = torch.empty(tensor.numel(), dtype=tensor.dtype, device="cpu")
        with self._lock:
            self._state.seed(self._key(tensor, generator or torch.default_generator, kind) % 2**32)
            for part in values.split(chunk):
                part.copy_(torch.from_numpy(draw(self._state, len(part))))
        tensor.data.copy_(values.view(tensor.shape))
        return tensor

    def register(self, original: Callable[..., None], module: torch.nn.Module, name: str, param: Tensor) -> None:
        """Learn of a new parameter."""
        original(module, name, param)
        if is_plain(param) and not self._parameter_at(param):
            first_draw = None
            if self._last and _memory(self._last[0]) == _memory(param):
                first_draw = self._last[1]
            self._parameters[_memory(param)] = weakref.ref(param), first_draw

    def _parameter_at(self, tensor: Tensor) -> tuple[weakref.ref[Tensor], _Initialised | None] | None:
        entry = self._parameters.get(_memory(tensor))
        if entry is None:
            return None
        parameter = entry[0]()
        if parameter is None or _memory(parameter) != _memory(tensor):  # it has been freed, or moved
            return None
        return entry

    def seed_of(self, generator: Generator | None) -> tuple[int, bool]:
        """Give the seed that the script set, and whether nothing has been drawn since."""
        current = (generator or torch.default_generator).initial_seed()
        seed, _ = self._latest.get(current) or self._recount(current)
        return seed, seed == current

    def _key(self, tensor: Tensor, generator: Generator, kind: str) -> int:
        """Choose a draw's numbers. A parameter that is initialised again takes them from its first draw.

        Releases of a library differ in how often they do that, and it must not change any other weight.
        """
        current = generator.initial_seed()
        if current not in self._latest:
            self._latest[current] = self._recount(current)
        seed, counts = self._latest[current]
        entry = self._parameter_at(tensor)
        first = entry[1] if entry else None
        if first and first.seed == seed and first.repeats < _MOST_REPEATS:
            first.repeats += 1
            if kind == first.kind:
                return first.key
            return _hashed(first.key, kind)

        sized = f"{kind} {tensor.numel()}"
        counts[sized] += 1
        following = _hashed(current, sized)
        self._before[following], self._latest[following] = (current, sized), self._latest.pop(current)
        generator.manual_seed(following)
        first = _Initialised(seed, kind, _hashed(seed, sized, counts[sized]))
        self._last = tensor, first
        if entry:
            self._parameters[_memory(tensor)] = entry[0], first
        return first.key

    def _recount(self, seed: int) -> tuple[int, collections.Counter[str]]:
        counts: collections.Counter[str] = collections.Counter()
        while seed in self._before:
            seed, kind = self._before[seed]
            counts[kind] += 1
        return seed, counts


def _memory(tensor: Tensor) -> _Memory:
    return tensor.data_ptr(), tensor.numel()


def _hashed(*parts: object) -> int:
    return int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()[:7], "little")


_draws = _Draws()


def _uniform(tensor: Tensor, generator: Generator | None, low: float = 0, high: float = 1) -> Tensor:
    step = (float(high) - float(low)) / _UNIFORM_STEPS
    return _draws.fill(
        tensor, generator, "uniform", lambda state, size: float(low) + step * state.randint(_UNIFORM_STEPS, size=size)
    )


def _normal(tensor: Tensor, generator: Generator | None, mean: float = 0, std: float = 1) -> Tensor:
    return _draws.fill(tensor, generator, "normal", lambda state, size: state.normal(float(mean), float(std), size))


def _integers(tensor: Tensor, generator: Generator | None, bounds: list[Any]) -> Tensor:
    low, high = map(int, [0, *bounds][-2:])
    return _draws.fill(tensor, generator, "integer", lambda state, size: state.randint(low, high, size, np.int64))


def _uniform_like(tensor: Tensor, generator: Generator | None = None, shape: torch.Size | None = None) -> Tensor:
    return _uniform(torch.empty(shape or tensor.shape, dtype=torch.float32, device=tensor.device), generator)


def _named(options: dict[str, Any], *names: str) -> list[Any]:
    return [options[name] for name in names if options.get(name) is not None]


# Each of these is given the tensor that torch's own function made, and then that function's arguments.


def _rand(result: Tensor, *_: object, generator: Generator | None = None, **__: object) -> None:
    _uniform(result, generator)


def _randn(result: Tensor, *_: object, generator: Generator | None = None, **__: object) -> None:
    _normal(result, generator)


def _uniform_in_place(
    result: Tensor, _: Tensor, *bounds: float, generator: Generator | None = None, **named: float
) -> None:
    low, high = (*bounds, *(named.get("from", 0), named.get("to", 1))[len(bounds) :])
    _uniform(result, generator, low, high)


def _normal_in_place(
    result: Tensor, _: Tensor, mean: float = 0, std: float = 1, *, generator: Generator | None = None
) -> None:
    _normal(result, generator, mean, std)


def _normal_around(
    result: Tensor,
    mean: Tensor | float,
    std: Tensor | float = 1,
    *_: object,
    generator: Generator | None = None,
    **__: object,
) -> None:
    result.copy_(_normal(torch.empty_like(result), generator) * std + mean)


def _truncated_normal(
    result: Tensor, _: Tensor, mean: float, std: float, a: float, b: float, generator: Generator | None = None
) -> None:
    """Invert the distribution function, as torch did before it took to rejecting samples."""
    low, high = (math.erf((bound - mean) / std / math.sqrt(2)) for bound in (a, b))
    values = _uniform(torch.empty(result.shape, dtype=torch.float64, device="cpu"), generator, low, high)
    result.copy_(values.erfinv_().mul_(std * math.sqrt(2)).add_(mean).clamp_(a, b))


def _randint(result: Tensor, *args: Any, generator: Generator | None = None, **named: Any) -> None:
    bounds = args
    if "size" not in named:  # then it is the last of them
        bounds = args[:-1]
    _integers(result, generator, [*bounds, *_named(named, "low", "high")])


def _randint_like(result: Tensor, _: Tensor, *bounds: Any, generator: Generator | None = None, **named: Any) -> None:
    _integers(result, generator, [*bounds, *_named(named, "low", "high")])


def _random_in_place(result: Tensor, _: Tensor, *bounds: Any, generator: Generator | None = None, **named: Any) -> None:
    given = [*bounds, *_named(named, "from", "to")]
    if None not in given and (given or result.dtype in (torch.int32, torch.int64)):
        _integers(result, generator, given or [torch.iinfo(result.dtype).max])


def _randperm(result: Tensor, *_: object, generator: Generator | None = None, **__: object) -> None:
    _draws.fill(result, generator, "permutation", np.random.RandomState.permutation, chunk=len(result))


def _bernoulli(
    result: Tensor, input: Tensor, p: Tensor | float | None = None, *, generator: Generator | None = None, **_: object
) -> None:
    if p is None:
        p = input
    result.copy_(_uniform_like(result, generator) < p)


def _bernoulli_in_place(
    result: Tensor, _: Tensor, p: Tensor | float | None = 0.5, *, generator: Generator | None = None
) -> None:
    _bernoulli(result, result, p, generator=generator)


def _exponential_in_place(result: Tensor, _: Tensor, lambd: float = 1, *, generator: Generator | None = None) -> None:
    _draws.fill(result, generator, "exponential", lambda state, size: state.exponential(1 / lambd, size))


def _multinomial(result: Tensor, input: Tensor, num_samples: int, replacement: bool = False, **named: Any) -> None:
    weights, generator = input.cpu().double(), named.get("generator")
    if replacement:
        bounds = weights.cumsum(-1)
        points = _uniform_like(weights, generator, result.shape) * bounds[..., -1:]
        result.copy_(torch.searchsorted(bounds, points, right=True))
    else:  # the first to arrive, when each waits for a time that is exponential with its weight as the rate
        waits = torch.empty_like(weights).exponential_(generator=generator)
        result.copy_((weights / waits).topk(num_samples).indices)


def _redrawn(
    own_draws: OwnDraws, redraw: Callable[..., None], original: Callable[..., Tensor], *args: Any, **kwargs: Any
) -> Tensor:
    """Let torch check the arguments and make the tensor, and then replace its values."""
    result = original(*args, **kwargs)
    if is_plain(result):
        own_draws.add(original.__name__, result, *_draws.seed_of(kwargs.get("generator")), lambda: result)
        with torch.no_grad():
            redraw(result.data, *args, **kwargs)
    return result


def _dropout(own_draws: OwnDraws, original: Callable[..., Tensor], input: Tensor, p: float, train: bool) -> Tensor:
    if not (train and 0 < p < 1 and is_plain(input)):
        return original(input, p, train)
    own_draws.add(original.__name__, input, *_draws.seed_of(None), lambda: original(torch.ones_like(input), p, train))
    shape = input.shape
    if "feature" in original.__name__:
        shape = (*shape[:2], *[1] * (input.dim() - 2))
    mask = (_uniform_like(input, shape=shape) >= p).to(input.dtype) / (1 - p)
    if original.__name__.endswith("_"):
        return input.mul_(mask)
    return input * mask


def _attention(
    original: Callable[..., Tensor], query: Tensor, key: Tensor, value: Tensor, *args: Any, **kwargs: Any
) -> Tensor:
    """Take dropout out of fused attention. With the identity for its values, that gives the attention weights."""
    options = {**dict(zip(("attn_mask", "dropout_p", "is_causal"), args)), **kwargs}
    p = options.pop("dropout_p", 0)
    if not (p and is_plain(value)):
        return original(query, key, value, *args, **kwargs)
    identity = torch.eye(value.shape[-2], dtype=value.dtype, device=value.device).expand(*value.shape[:-1], -1)
    weights = original(query, key, identity, **options)
    if options.get("enable_gqa"):
        value = value.repeat_interleave(query.shape[-3] // value.shape[-3], -3)
    return torch.dropout(weights, p, True) @ value


def _recurrent(own_draws: OwnDraws, original: Callable[..., Tensor], *args: Any) -> Tensor:
    """Leave out the dropout between an RNN's layers, which cuDNN draws by itself. It is the only float argument."""
    for argument, is_training in zip(args, args[1:]):
        if isinstance(argument, float) and argument and is_training:
            own_draws.replaced("the dropout between an RNN's layers, by none")
    return original(*(0.0 if isinstance(argument, float) else argument for argument in args))


def _no_memory(own_draws: OwnDraws, original: Callable[..., int], *args: object, **kwargs: object) -> int:
    own_draws.replaced(f"torch.cuda.{original.__name__}(), by 0")
    return 0


_REDRAWN: dict[object, dict[str, Any]] = {
    torch: {
        "rand": _rand,
        "rand_like": _rand,
        "randn": _randn,
        "randn_like": _randn,
        "normal": _normal_around,
        "randint": _randint,
        "randint_like": _randint_like,
        "randperm": _randperm,
        "bernoulli": _bernoulli,
        "multinomial": _multinomial,
    },
    torch.Tensor: {
        "uniform_": _uniform_in_place,
        "normal_": _normal_in_place,
        "random_": _random_in_place,
        "bernoulli": _bernoulli,
        "bernoulli_": _bernoulli_in_place,
        "exponential_": _exponential_in_place,
        "multinomial": _multinomial,
    },
    torch.nn.init: {"_no_grad_trunc_normal_": _truncated_normal},
}


def make_portable(own_draws: OwnDraws) -> None:
    """Replace torch's ways of drawing random numbers, and seed them in case the script does not."""
    torch.default_generator.manual_seed(0)
    replace_in_eager(torch.nn.Module, "register_parameter", _draws.register)
    for owner, functions in _REDRAWN.items():
        for name, redraw in functions.items():
            replace_in_eager(owner, name, functools.partial(_redrawn, own_draws, redraw))
    # icefall's Balancer skips its draw, and its work, while more memory is in use than usual. On a CPU it never does.
    for name in ("memory_allocated", "max_memory_allocated"):
        replace_in_eager(torch.cuda, name, functools.partial(_no_memory, own_draws))


def make_dropout_portable(own_draws: OwnDraws) -> None:
    for owner in (torch, torch._VF):
        for name in ("dropout", "dropout_", "feature_dropout", "feature_dropout_"):
            replace_in_eager(owner, name, functools.partial(_dropout, own_draws))
    for name in ("lstm", "gru", "rnn_tanh", "rnn_relu"):
        replace_in_eager(torch._VF, name, functools.partial(_recurrent, own_draws))
    replace_in_eager(torch.nn.functional, "scaled_dot_product_attention", _attention)
