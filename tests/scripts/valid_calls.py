"""Print the declared operations of which this stack refuses every call."""

import sys
import warnings

from harness.instack.explore.building import TrialBuilder
from harness.instack.explore.drawing import ops_for
from harness.instack.explore.running import Run
from harness.instack.ops.choices import Coverage, RandomChoices
from harness.instack.ops.op import declared_ops
from harness.instack.ops.program import Invalid

warnings.simplefilter("ignore")
coverage = Coverage()
for mode in ("eager", "quantized", "numba"):
    for name, op in ops_for(mode).items():
        for seed in range(2, 14) if name in declared_ops() and sys.argv[1] in op.needs else ():
            try:
                Run(TrialBuilder(mode, name, op, RandomChoices(seed, coverage, name), "cpu").build())
                break
            except (Invalid, IndexError, ZeroDivisionError):
                if seed == 13:
                    print(name)
