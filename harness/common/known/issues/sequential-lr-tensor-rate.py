# /// issue
# title = "SequentialLR decays from the wrong rate when the rate is a tensor"
# symptom = """After the warm-up, the next scheduler starts from the warm-up's first rate instead of the base rate. \
#   Nothing raises."""
# cause = "The constructor makes lr and initial_lr one tensor, which the first scheduler then overwrites."
# workaround = "Give the rate as a float."
# needs = ["torch"]
# ops = ["SequentialLR"]
# mode = "eager"
# finding = ['^SequentialLR \(.*tensor lr', 'wrong result']
# affected = [{ measured = ["torch>=2.4.1,<=2.9.1"] }]
# good = [{ measured = ["torch>=1.12.1,<=2.3.1"] }, { measured = ["torch>=2.10.0"] }]
# links = ["https://github.com/pytorch/pytorch/issues/162359"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch

torch.manual_seed(0)


def rates(lr):
    optimizer = torch.optim.SGD([torch.zeros(2, requires_grad=True)], lr=lr)
    warmup = torch.optim.lr_scheduler.LinearLR(optimizer, start_factor=0.25, total_iters=3)
    decay = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, T_max=10)
    scheduler = torch.optim.lr_scheduler.SequentialLR(optimizer, [warmup, decay], milestones=[3])
    seen = []
    for _ in range(6):
        seen.append(float(optimizer.param_groups[0]["lr"]))
        optimizer.step()
        scheduler.step()
    return torch.tensor(seen)


if not torch.allclose(rates(torch.tensor(0.5)), rates(0.5)):
    sys.exit("the schedule for a tensor differs from that for a float")
