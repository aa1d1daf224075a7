# /// issue
# title = "ctc_loss gives arbitrary values for an input of length 0"
# symptom = "The loss should be 0 for an empty target and infinite for any other. Nothing raises."
# cause = "The kernel reads the frame before the first."
# workaround = "Leave utterances with no frames out of the batch."
# needs = ["torch"]
# ops = ["ctc_loss"]
# mode = "eager"
# finding = ['^ctc_loss ', 'shortest input=0']
# affected = [{ measured = ["torch>=1.12.1,<=2.3.1"] }]
# good = [{ measured = ["torch>=2.4.1"] }]
# links = ["https://github.com/pytorch/pytorch/pull/123193"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch
import torch.nn.functional as F

torch.manual_seed(0)
log_probs = torch.randn(6, 3, 5).log_softmax(-1)
losses = F.ctc_loss(log_probs, torch.ones(3, 2, dtype=torch.long), [6, 0, 0], [2, 0, 1], reduction="none")
if losses[1:].tolist() != [0, float("inf")]:
    sys.exit(f"the losses are {losses[1:].tolist()}, not 0 and infinity")
