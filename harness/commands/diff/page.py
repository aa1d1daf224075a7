"""Draws the page of a comparison, with a plot of the error along the model."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from harness.commands.diff.comparison import Judged
from harness.commands.diff.departure import described
from harness.commands.diff.output import DiffOutput, blame_lines
from harness.common.records import recording
from harness.report.rendering import render_page

_LEFT, _WIDTH, _TOP, _HEIGHT = 46, 940, 10, 250
_LEAST_EXPONENT, _GREATEST_EXPONENT = -9, 0
_MOST_POINTS = 470
_KINDS = {
    **dict.fromkeys(recording.GRADIENTS, "backward"),
    **dict.fromkeys((recording.WEIGHT, recording.BUFFER, recording.UPDATED_WEIGHT), "weight"),
}


@dataclass(frozen=True)
class _Point:
    x: float
    y: float
    tolerance_y: float
    kind: str
    title: str
    departs: bool
    is_first: bool


def _y(error: float) -> float:
    """Place an error on the logarithmic axis. Those beyond it, zero too, lie on its edge."""
    exponent = min(math.log10(max(error, 10.0**_LEAST_EXPONENT)), _GREATEST_EXPONENT)
    return round(_TOP + _HEIGHT * (_GREATEST_EXPONENT - exponent) / (_GREATEST_EXPONENT - _LEAST_EXPONENT), 1)


def _points(layers: Sequence[Judged], first: Judged | None) -> list[_Point]:
    """Make a point for each value. In a long run, the value nearest its tolerance stands for its neighbours."""

    def prominence(judged: Judged) -> tuple[bool, bool, float]:
        return judged is first, judged.departs, judged.ruling.error / (judged.ruling.tolerance or 1)

    step = math.ceil(len(layers) / _MOST_POINTS) or 1
    points = []
    for start in range(0, len(layers), step):
        judged = max(layers[start : start + step], key=prominence)
        value = judged.value
        title = f"{value.module or value.owner}, {value.role} {value.part}: {described(judged)}"
        x = round(_LEFT + _WIDTH * (start + step / 2) / (len(layers) + step), 1)
        y, tolerance_y = _y(judged.ruling.error), _y(judged.ruling.tolerance)
        kind = _KINDS.get(value.role, "forward")
        points.append(_Point(x, y, tolerance_y, kind, title, judged.departs, judged is first))
    return points


def as_html(output: DiffOutput) -> str:
    return render_page(
        "diff.html",
        styles=("page", "diff"),
        diff=output,
        points=_points(output.layers, output.first.judged if output.first else None),
        ticks=[(exponent, _y(10.0**exponent)) for exponent in range(_LEAST_EXPONENT, _GREATEST_EXPONENT + 1)],
        blamed=list(blame_lines(output.blamed))[1:],
    )
