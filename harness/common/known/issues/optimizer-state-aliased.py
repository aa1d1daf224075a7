# /// issue
# title = "Optimizer.load_state_dict shares the state with the optimiser that it came from"
# symptom = "A step of one optimiser changes the other's moments. Nothing raises."
# cause = "The state's tensors are no longer copied where their type and device already fit."
# workaround = "Load copy.deepcopy(optimizer.state_dict())."
# needs = ["torch"]
# ops = ["Adam"]
# mode = "eager"
# finding = ['shared with another optimiser']
# affected = [{ measured = ["torch>=2.1.0"] }]
# good = [{ measured = ["torch>=1.12.1,<=2.0.1"] }]
# links = ["https://github.com/pytorch/pytorch/issues/196083"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch

weights = [torch.ones(3, requires_grad=True) for _ in range(2)]
for weight in weights:
    weight.grad = torch.ones(3)
first, second = (torch.optim.Adam([weight]) for weight in weights)
first.step()
second.load_state_dict(first.state_dict())
moment = first.state[weights[0]]["exp_avg"]
before = moment.clone()
second.step()
if not torch.equal(moment, before):
    sys.exit("a step of the second optimiser has changed the first one's state")
