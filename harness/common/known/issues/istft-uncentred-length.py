# /// issue
# title = "istft with center=False drops the last sample"
# symptom = "The signal comes back shorter than it was. Nothing raises."
# cause = "Not known."
# workaround = "Pass length=."
# needs = ["torch"]
# ops = ["istft"]
# mode = "eager"
# finding = ['^istft ', 'center=False', 'its shape is']
# affected = [{ measured = ["torch==1.12.1"] }]
# good = [{ measured = ["torch>=1.13.1"] }]
# links = ["https://github.com/pytorch/pytorch/issues/79778"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch

options = {"n_fft": 400, "hop_length": 100, "window": torch.hamming_window(400), "center": False}
signal = torch.istft(torch.stft(torch.ones(4000), return_complex=True, **options), **options)
if len(signal) != 4000:
    sys.exit(f"4,000 samples come back as {len(signal):,}")
