# /// issue
# title = "distributed.checkpoint.load leaves nested values that are not tensors as they were"
# symptom = "After resuming, the learning rate is the initial one. Nothing raises."
# cause = "Such values are loaded into a flattened copy of the state."
# workaround = "Save the rates and counters with torch.save."
# needs = ["torch"]
# ops = ["checkpoint"]
# mode = "eager"
# finding = ['^distributed\.checkpoint']
# affected = [{ measured = ["torch>=2.3.0,<=2.3.1"] }]
# good = [{ measured = ["torch>=2.4.1"] }]
# links = ["https://github.com/pytorch/pytorch/pull/129683"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested


import tempfile

import torch
import torch.distributed.checkpoint as checkpoint

state = {"optimizer": {"lr": 1.0, "moment": torch.zeros(2)}}
with tempfile.TemporaryDirectory() as folder:
    checkpoint.save({"optimizer": {"lr": 0.25, "moment": torch.ones(2)}}, checkpoint_id=folder)
    checkpoint.load(state, checkpoint_id=folder)
if state["optimizer"]["lr"] != 0.25:
    sys.exit(f"a rate of 0.25 is loaded as {state['optimizer']['lr']}")
