"""Functions of one element at a time."""

import numpy as np

from harness.common.reference.autodiff import erf
from harness.instack.census.check import Check, each
from harness.instack.census.inputs import halves, normal

ACTIVATIONS = [
    Check(["F.relu(x)", "x.relu_(); x"], lambda x: np.where(x > 0, x, 0), each(x=[normal(2, 16, 24), halves(67)])),
    Check("F.gelu(x)", lambda x: x * (1 + erf(x / 2**0.5)) / 2, each(x=[normal(2, 16, 24), halves(67)])),
]
