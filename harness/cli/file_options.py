"""Options of the commands that read lattices and batches."""

from __future__ import annotations

import math
from typing import Annotated, Literal

from typer import BadParameter, Option


def finite(value: float) -> float:
    if not math.isfinite(value):
        raise BadParameter("it must be a finite number")
    return value


Format = Annotated[
    Literal["k2", "openfst", "kaldi", "htk"] | None,
    Option("--format", help="Of a text lattice. Default: told from its content."),
]
AuxColumns = Annotated[
    int | None,
    Option(min=0, max=64, metavar="N", help="Columns of output labels in k2 or OpenFst text, where it is ambiguous."),
]
AcousticScale = Annotated[
    float, Option(min=0, metavar="X", callback=finite, help="Weight of a Kaldi or HTK lattice's acoustic costs.")
]
Subsampling = Annotated[int, Option(min=1, metavar="N", help="A batch's frames per output frame of the model.")]
