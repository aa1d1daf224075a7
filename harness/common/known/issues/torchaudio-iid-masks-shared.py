# /// issue
# title = "TimeMasking ignores iid_masks for a 3-D batch"
# symptom = "Every example gets the same mask. Nothing raises."
# cause = "Independent masks are used only if the input has four dimensions."
# workaround = "Add a channel dimension."
# needs = ["torch", "torchaudio"]
# ops = ["TimeMasking"]
# mode = "eager"
# finding = ['^(Time|Frequency)Masking \(channels=\(\), iid_masks']
# affected = [{ measured = ["torchaudio>=0.12.1,<=2.0.2"] }]
# good = [{ measured = ["torchaudio>=2.1.2"] }]
# links = ["https://github.com/pytorch/audio/issues/1504"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch
import torchaudio

torch.manual_seed(0)
masked = torchaudio.transforms.TimeMasking(40, iid_masks=True)(torch.ones(8, 20, 100))
if (masked == masked[0]).all():
    sys.exit("all eight examples got the same mask")
