# /// issue
# title = "ExponentialLR decays once too often when it is resumed"
# symptom = "Made with last_epoch on a restored optimiser, it is a step ahead. Nothing raises."
# cause = "The constructor takes a step, which decays the restored rate once more."
# workaround = "Make the scheduler without last_epoch, and then load both its state and the optimiser's."
# needs = ["torch"]
# ops = ["ExponentialLR"]
# mode = "eager"
# finding = ['^ExponentialLR \(.*resumed by last_epoch']
# affected = [{ measured = ["torch>=1.12.1,<=2.7.1"] }]
# good = [{ measured = ["torch>=2.8.0"] }]
# links = ["https://github.com/pytorch/pytorch/issues/102261"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch


def optimizer():
    return torch.optim.SGD([torch.zeros(1, requires_grad=True)], lr=1.0)


first = optimizer()
schedule = torch.optim.lr_scheduler.ExponentialLR(first, 0.5)
for _ in range(3):
    first.step()
    schedule.step()
second = optimizer()
second.load_state_dict(first.state_dict())
resumed = torch.optim.lr_scheduler.ExponentialLR(second, 0.5, last_epoch=2)
rate = second.param_groups[0]["lr"]
if rate != 0.5**resumed.last_epoch:
    sys.exit(f"the rate at epoch {resumed.last_epoch} is {rate:g}")
