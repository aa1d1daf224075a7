# /// issue
# title = "SequentialLR starts in a warm-up of no length"
# symptom = """With a milestone of 0, the first rate comes from the scheduler that should have been skipped. \
#   Nothing raises."""
# cause = "The constructor initialises the first scheduler without looking at the milestones."
# workaround = "Leave out a scheduler that has no steps."
# needs = ["torch"]
# ops = ["SequentialLR"]
# mode = "eager"
# finding = ['^SequentialLR \(.*milestone=0', 'its closed form']
# affected = [{ measured = ["torch>=1.12.1,<=2.12.1"] }]
# good = [{ measured = ["torch>=2.13.0"] }]
# links = ["https://github.com/pytorch/pytorch/issues/185872"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch

torch.manual_seed(0)
optimizer = torch.optim.SGD([torch.zeros(2, requires_grad=True)], lr=1.0)
warmup = torch.optim.lr_scheduler.LinearLR(optimizer, start_factor=0.01, total_iters=5)
decay = torch.optim.lr_scheduler.ExponentialLR(optimizer, gamma=0.5)
scheduler = torch.optim.lr_scheduler.SequentialLR(optimizer, [warmup, decay], milestones=[0])
if optimizer.param_groups[0]["lr"] != 1.0:
    sys.exit("the first rate is {:g}, that of the skipped warm-up".format(optimizer.param_groups[0]["lr"]))
