"""How likely each candidate is to be the first bad one, when a bad one may pass and a good one never fails.

The failure is steady or flaky with even odds, and a flaky one has any rate with equal likelihood.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence


class Belief:
    def __init__(self, candidates: Sequence[int], passes: Sequence[int], failures: int) -> None:
        """The last of ``candidates`` is the first that has failed; its ``passes`` include those of all after it."""
        self._candidates = candidates
        later_passes = list(itertools.accumulate(reversed(passes)))[::-1]
        # A candidate stands for the untestable ones just before it, too.
        spans = [high - low for low, high in itertools.pairwise([-1, *candidates])]
        base = _log_likelihood(failures, later_passes[-1])
        likelihoods = [_log_likelihood(failures, count) for count in later_passes]
        weights = [span * math.exp(own - base) for span, own in zip(spans, likelihoods, strict=True)]
        total = sum(weights)
        self._odds = [weight / total for weight in weights]
        self._rates = [
            math.exp(_log_likelihood(failures + 1, count) - own)
            for count, own in zip(later_passes, likelihoods, strict=True)
        ]

    @property
    def in_last(self) -> float:
        return self._odds[-1]

    def information(self) -> dict[int, float]:
        """What one more run of each candidate is expected to tell about the boundary, in nats."""
        gains, fails, noise = {}, 0.0, 0.0
        for candidate, odds, rate in zip(self._candidates, self._odds, self._rates, strict=True):
            fails += odds * rate
            noise += odds * _entropy(rate)
            gains[candidate] = _entropy(fails) - noise
        return gains


def _log_likelihood(failures: int, passes: int) -> float:
    """Of these runs on bad candidates."""
    flaky = math.lgamma(failures + 1) + math.lgamma(passes + 1) - math.lgamma(failures + passes + 2)
    return flaky if passes else math.log1p(math.exp(flaky))


def _entropy(chance: float) -> float:
    return -sum(part * math.log(part) for part in (chance, 1 - chance) if part > 0)
