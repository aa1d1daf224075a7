"""The activations of the zipformer. ``swoosh_l`` and ``swoosh_r`` keep their derivative in 8 bits, by design."""

from __future__ import annotations

from typing import Any

import numpy as np

from harness.instack.census.check import Check, each
from harness.instack.census.inputs import Input, normal, uniform
from harness.instack.census.k2_ops.support import require, upstream, with_gradients  # noqa: F401 - the calls use them
from harness.instack.census.sizes import long

_CONSTANTS = {"l": (4, 0.035), "r": (1, 0.313261687)}
_STEP = 1.005 / 255
"""The derivative is rounded to a multiple of this, up or down at random, so that its mean is right."""

SAMPLES = each(
    x=[
        normal(33, 3, 67, scale=4),
        uniform(-30, 30, 4099),
        normal(5, 8, scale=3).with_some(0, 1, 4, -200, -95, 88, 90, 93, 200, share=0.6),
        normal(1),
        Input("normal[35, 4, 512] * 4", lambda random: random.normal(0, 4, (35, 4, 512))),  # with no shape, quick too
    ]
) + long(x=[normal(*shape, scale=4) for shape in [(3001, 2, 3), (2, 259, 3), (2, 3, 2051)]])


def swoosh(side: str, x: np.ndarray) -> np.ndarray:
    shift, offset = _CONSTANTS[side]
    return np.asarray(np.logaddexp(0, x - shift) - 0.08 * x - offset)


def derivative(side: str, x: np.ndarray) -> np.ndarray:
    return np.asarray(0.92 - np.exp(-np.logaddexp(0, x - _CONSTANTS[side][0])))


def _has_rounded_gradient(side: str, result: dict[str, Any], x: np.ndarray, dropout_prob: float = 0) -> None:
    kept = result["value"] != 0 if dropout_prob else np.ones(x.shape, bool)
    spread = 7 * np.sqrt(dropout_prob * (1 - dropout_prob) / x.size)
    assert abs(1 - kept.mean() - dropout_prob) <= spread, f"{1 - kept.mean():.1%} of the values are dropped"
    assert np.allclose(result["value"] * (1 - dropout_prob), swoosh(side, x) * kept, 1e-5, 1e-5), "the values are wrong"
    errors = result["gradient of x"] / upstream(*x.shape) * (1 - dropout_prob) - derivative(side, x) * kept
    assert np.abs(errors).max() <= 1.01 * _STEP, f"the derivative is off by {np.abs(errors).max():.2g}"
    assert abs(errors.mean()) <= 3.5 * _STEP / np.sqrt(x.size), f"the derivative is biased by {errors.mean():.2g}"


def _checks(side: str) -> list[Check]:
    name = f"swoosh_{side}"
    start = f"require(k2, '{name}'); "
    options: dict[str, Any] = {"gradient": None, "floor": 1}

    def holds(result: dict[str, Any], **sample: Any) -> None:
        _has_rounded_gradient(side, result, **sample)

    return [
        Check(
            f"{start}k2.{name}(x), k2.{name}_forward(x), k2.{name}(x.requires_grad_())",
            lambda x: (swoosh(side, x),) * 3,
            SAMPLES,
            **options,
        ),
        Check(
            f"{start}k2.{name}_forward_and_deriv(x)",
            lambda x: (swoosh(side, x), derivative(side, x)),
            SAMPLES,
            **options,
        ),
        Check(
            f"{start}with_gradients(k2.{name}(x.requires_grad_()), x=x)",
            None,
            SAMPLES,
            holds=holds,
            half=False,
            **options,
        ),
        Check(
            f"{start}with_gradients(k2.{name}(x.requires_grad_(), dropout_prob=dropout_prob), x=x)",
            None,
            each(x=uniform(5, 9, 100, 200), dropout_prob=0.15),
            holds=holds,
            half=False,
            **options,
        ),
    ]


ACTIVATIONS = [*_checks("l"), *_checks("r")]
