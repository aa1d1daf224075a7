# /// issue
# title = "unpad_sequence transposes its input in place"
# symptom = """With batch_first=False, the caller's tensor has its first two dimensions swapped afterwards. Nothing \
#   raises."""
# cause = "The function calls transpose_ on its argument."
# workaround = "Pass a clone."
# needs = ["torch"]
# ops = ["unpad_sequence"]
# mode = "eager"
# finding = ['^unpad_sequence ', 'after the call']
# affected = [{ measured = ["torch>=1.12.1"] }]
# links = ["https://github.com/pytorch/pytorch/pull/190397"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch

torch.manual_seed(0)
padded = torch.randn(7, 2, 4)
torch.nn.utils.rnn.unpad_sequence(padded, torch.tensor([7, 5]))
if padded.shape != (7, 2, 4):
    sys.exit(f"the input now has the shape {tuple(padded.shape)}")
