"""Run a command on the null GPU: ``python -m tests.null_gpu --gpus 2 -- python -m harness run``."""

import argparse
import os
import sys
from typing import get_args

import pytest

from harness.common.system.hardware import STAND_IN_NOTICE
from tests.null_gpu import State, null_gpu

parser = argparse.ArgumentParser(prog="python -m tests.null_gpu", description="Run a command on the null GPU.")
parser.add_argument("--gpus", type=int, choices=range(1, 9), default=1, metavar="N", help="how many GPUs, up to 8")
parser.add_argument("--capability", type=float, default=8.0, help="their compute capability; 8.0 by default")
parser.add_argument("--state", choices=get_args(State), default="free")
parser.add_argument("command", nargs="+")
options = parser.parse_args()
try:
    variables = null_gpu(options.gpus, capability=str(options.capability), state=options.state)
    print(STAND_IN_NOTICE, file=sys.stderr, flush=True)
    os.execvpe(options.command[0], options.command, {**os.environ, **variables})
except (pytest.skip.Exception, OSError) as error:
    parser.error(str(error))
