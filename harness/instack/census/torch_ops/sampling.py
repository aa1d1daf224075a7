"""Random functions, held to their distributions.

Each bound is seven standard deviations, or as unlikely, so that a healthy generator never meets it.
"""

import math
from typing import Any

import numpy as np

from harness.instack.census.check import Check, each
from harness.instack.census.inputs import fixed, uniform
from harness.instack.census.sizes import LONG_SHAPES, long

SIGMAS = 7
SIZE = (100, 197)
HERE = "device=on.device"
EMPTY = f"torch.empty(SIZE, {HERE})"


def assert_share(hits: Any, share: float, what: str) -> None:
    allowed = SIGMAS * math.sqrt(share * (1 - share) / hits.size) + 3 * (0 < share < 1) / hits.size
    assert abs(hits.mean() - share) <= allowed, f"the share of {what} is {hits.mean():.4f}, expected {share:.4f}"


def assert_independent(values: Any) -> None:
    """Catch a stretch that repeats, as when two blocks start from one seed."""
    centred = values.ravel().astype(float) - values.mean()
    correlation = np.fft.irfft(np.abs(np.fft.rfft(centred, 2**16)) ** 2)[: centred.size]
    assert np.abs(correlation[1:]).max() < 9 * correlation[0] / math.sqrt(centred.size), "the values repeat"


def is_uniform(values: Any, low: Any, high: Any) -> None:
    assert values.shape == SIZE
    slack = (high - low) / 100
    assert low - 1e-6 <= values.min() < low + slack, f"the least value is {values.min()}, expected {low}"
    assert high - slack < values.max() <= high + 1e-6, f"the greatest value is {values.max()}, expected {high}"
    for share in (0.1, 0.5, 0.9):
        assert_share(values < low + share * (high - low), share, f"values in the lowest {share} of the range")
    assert_independent(values)


def is_normal(values: Any, mean: Any, std: float) -> None:
    assert values.shape == SIZE
    scores = (values - mean) / std
    assert abs(scores.mean()) < SIGMAS / math.sqrt(scores.size), f"the mean is {values.mean()}, expected {mean}"
    assert abs(scores.std() - 1) < SIGMAS / math.sqrt(2 * scores.size), f"the deviation is {values.std()}, not {std}"
    for score in (-2.5, -1, 0, 1, 2.5):
        assert_share(scores < score, (1 + math.erf(score / math.sqrt(2))) / 2, f"values below {score} deviations")
    assert_independent(values)


def has_shares(values: Any, shares: Any, low: Any = 0) -> None:
    assert values.dtype == np.int64
    assert set(np.unique(values)) <= set(range(low, low + len(shares))), "a value is out of range"
    for value, share in enumerate(shares, low):
        assert_share(values == value, share / sum(shares), f"the value {value}")


def are_permutations(rows: Any, size: Any) -> None:
    assert (np.sort(rows) == np.arange(size)).all(), "it is no permutation"
    for place in (0, size - 1):
        assert_share(rows[:, place] == place, 1 / size, f"permutations that leave {place} in place")
    assert_share(rows[:, : size // 2] < size // 2, size // 2 / size, "low values in the first half")


def is_dropout(result: Any, x: Any, p: Any, training: bool) -> None:
    """The same elements are dropped forward and backward, and the others are scaled."""
    y, gradient = (one.astype(float) for one in result)
    p *= training
    is_kept = y != 0
    assert_share(~is_kept, p, "dropped elements")
    scale = is_kept / (1 - p) if p < 1 else 0
    # bfloat16 comes back as float32 whose low bits are zero.
    is_half = result[0].dtype == np.float16 or not (result[0].astype(np.float32).view(np.uint32) & 0xFFFF).any()
    tolerance = 2e-2 if is_half else 1e-6
    assert np.allclose(y, x * scale, rtol=tolerance, atol=0), "what is kept is not scaled by 1 / (1 - p)"
    assert np.allclose(gradient, scale, rtol=tolerance, atol=0), "the gradient has another mask or scale"
    if 0 < p < 1:
        assert_independent(is_kept)


def drops_channels(y: Any, x: Any) -> None:
    is_kept = (y != 0).all((2, 3))
    assert np.allclose(y, 2 * x * is_kept[..., None, None]), "channels are not dropped whole, and the rest doubled"
    assert_share(is_kept, 0.5, "kept channels")


def random(calls: Any, holds: Any, samples: Any) -> Check:
    return Check(calls, None, samples, holds=holds, half=False)


def with_gradient(call: str) -> Any:
    return f"z = x.detach().requires_grad_(); y = {call}; y, torch.autograd.grad(y.sum(), z)[0]"


def fan_bound(gain: float, fan: float) -> Any:
    return each(low=-gain * math.sqrt(3 / fan), high=gain * math.sqrt(3 / fan))


FAN_IN, FAN_OUT = SIZE[1], SIZE[0]
DROPOUTS = [
    "F.dropout(z, p=p, training=training)",
    "nn.Dropout(p=p).train(training)(z)",
    "F.dropout(z * 1, p, training, inplace=True)",
    "torch.dropout(z, p, training)",
]

DISTRIBUTIONS = [
    random(
        [f"torch.rand(SIZE, {HERE})", f"torch.rand_like({EMPTY})", f"{EMPTY}.uniform_()"],
        is_uniform,
        each(low=0, high=1),
    ),
    random(
        [f"{EMPTY}.uniform_(low, high)", f"nn.init.uniform_({EMPTY}, a=low, b=high)"],
        is_uniform,
        each(low=-0.25, high=2.0),
    ),
    random(
        [f"torch.randn(SIZE, {HERE})", f"torch.randn_like({EMPTY})", f"{EMPTY}.normal_()"],
        is_normal,
        each(mean=0, std=1),
    ),
    random(
        [
            f"{EMPTY}.normal_(mean=mean, std=std)",
            f"nn.init.normal_({EMPTY}, mean=mean, std=std)",
            f"torch.normal(mean, std, SIZE, {HERE})",
            f"nn.init.trunc_normal_({EMPTY}, mean, std)",
        ],
        is_normal,
        each(mean=0.5, std=0.1),
    ),
    random(f"nn.init.xavier_uniform_({EMPTY}, gain=2)", is_uniform, fan_bound(2, (FAN_IN + FAN_OUT) / 2)),
    random(f"nn.init.kaiming_uniform_({EMPTY})", is_uniform, fan_bound(math.sqrt(2), FAN_IN)),
    random(
        [
            f"nn.init.kaiming_uniform_({EMPTY}, a=5**0.5)",
            "nn.Linear(FAN_IN, FAN_OUT).to(on.device).weight",
            "layer = loaded(nn.Linear(FAN_IN, FAN_OUT)); layer.weight.data.zero_(); "
            "nn.Linear.reset_parameters(layer); layer.weight",
        ],
        is_uniform,
        fan_bound(math.sqrt(1 / 3), FAN_IN),
    ),
    random(f"nn.init.xavier_normal_({EMPTY})", is_normal, each(mean=0, std=math.sqrt(2 / (FAN_IN + FAN_OUT)))),
    random(
        f"nn.init.kaiming_normal_({EMPTY}, mode='fan_out', nonlinearity='relu')",
        is_normal,
        each(mean=0, std=math.sqrt(2 / FAN_OUT)),
    ),
    random(f"nn.init.kaiming_normal_({EMPTY})", is_normal, each(mean=0, std=math.sqrt(2 / FAN_IN))),
    random(
        [
            f"torch.randint(low=low, high=low + len(shares), size=SIZE, {HERE})",
            f"{EMPTY}.long().random_(low, low + len(shares))",
        ],
        has_shares,
        each(low=[0, -3, 2**40], shares=[(1,), (1,) * 7]),
    ),
    random(f"torch.randint(len(shares), SIZE, {HERE})", has_shares, each(shares=[(1, 1), (1,) * 40])),
    random(
        [f"{EMPTY}.bernoulli_(shares[1]).long()", f"torch.bernoulli(torch.full(SIZE, shares[1], {HERE})).long()"],
        has_shares,
        each(shares=[(0.9, 0.1), (0.0, 1.0)]),
    ),
    random(
        ["torch.multinomial(shares, num_samples=20000, replacement=True)", "shares.expand(5000, -1).multinomial(1)"],
        has_shares,
        each(shares=fixed([1.0, 0.0, 3.0, 0.5, 0.0])),
    ),
    random(
        f"torch.stack([torch.randperm(size, {HERE}) for _ in range(2000 // size + 1)])",
        are_permutations,
        each(size=[2, 5, 4101]),
    ),
    random(f"torch.multinomial(torch.ones(400, size, {HERE}), size)", are_permutations, each(size=5)),
    Check(
        list(map(with_gradient, DROPOUTS)),
        None,
        each(x=uniform(1, 2, 10, 1031), p=[0.1, 0.5, 0.0, 1.0], training=True)
        + each(x=uniform(1, 2, 3, 67), p=0.5, training=[False])
        + each(x=uniform(1, 2, 70, 431), p=0.15, training=True)
        + long(x=[uniform(1, 2, *shape) for shape in LONG_SHAPES[:3]], p=0.1, training=True),
        holds=is_dropout,
    ),
    random(["F.dropout2d(x)", "nn.Dropout2d()(x)"], drops_channels, each(x=uniform(1, 2, 20, 50, 2, 3))),
    Check(
        f"draws = [(torch.manual_seed(seed), torch.rand(67, {HERE}), torch.rand(67, {HERE}))[1:] for seed in (1, 1, "
        "2)]; "
        "torch.equal(draws[0][1], draws[1][1]), torch.equal(*draws[0]), torch.equal(draws[0][0], draws[2][0])",
        lambda: (True, False, False),
        [{}],
        half=False,
    ),
    random(f"torch.randint_like({EMPTY}, 3).long()", has_shares, each(shares=[(1, 1, 1)])),
    random(
        "torch.distributions.Categorical(logits=shares.log()).sample([20000])",
        has_shares,
        each(shares=fixed([1.0, 3.0, 0.5])),
    ),
    Check(
        "state = torch.get_rng_state(); first = torch.rand(67); torch.set_rng_state(state); "
        "own = [torch.randn(67, generator=torch.Generator().manual_seed(seed)) for seed in (1, 1, 2)]; "
        "torch.equal(first, torch.rand(67)), torch.equal(own[0], own[1]), torch.equal(own[0], own[2])",
        lambda: (True, True, False),
        [{}],
        half=False,
    ),
    # Checkpointing runs the forward again, and must drop the same elements.
    Check(
        [
            "from torch.utils.checkpoint import checkpoint; z = x.detach().requires_grad_(); "
            f"y = checkpoint(nn.Dropout(p), z, use_reentrant={again}); y.sum().backward(); y, z.grad"
            for again in (True, False)
        ],
        None,
        each(x=uniform(1, 2, 10, 1031), p=0.5, training=True),
        holds=is_dropout,
        half=False,
    ),
]
