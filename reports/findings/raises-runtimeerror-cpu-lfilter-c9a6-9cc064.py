"""highpass_biquad (autocast=bfloat16) raises RuntimeError: cpu_lfilter_core_loop,
/__w/audio/audio/pytorch/audio/src/libtorchaudio/lfilter.cpp:62,, though the same call in contiguous float64
works."""

import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import traceback
import torch
import torchaudio


def inputs(seed=89029):
    torch.default_generator.manual_seed(seed)
    x = torch.rand((2, 40)) - 0.5
    return [x]


def call(x):
    return torchaudio.functional.highpass_biquad(x, 16000, 1000.0, 0.7)


[x] = inputs()
x = x.double()
result = call(x)

[x] = inputs()
try:
    with torch.autocast("cpu", torch.bfloat16):
        result = call(x)
except Exception as error:
    if "cpu_lfilter_core_loop" not in traceback.format_exc():
        raise
    sys.exit(f"it raises {type(error).__name__}: {error}")
