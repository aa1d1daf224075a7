# /// issue
# title = "multinomial draws classes of probability 0 in float16"
# symptom = "Now and then a draw from a large vocabulary is a class that has no probability. Nothing raises."
# cause = "The exponential noise rounds to 0 in float16, and 0 / 0 wins the argmax."
# workaround = "Convert the probabilities to float32."
# needs = ["torch"]
# ops = ["multinomial"]
# mode = "eager"
# affected = [{ measured = ["torch>=2.2.2,<=2.15.0"] }]
# good = [{ measured = ["torch>=2.16.0"] }]
# links = ["https://github.com/pytorch/pytorch/issues/192812"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch

torch.manual_seed(0)
probabilities = torch.zeros(100, 50000, dtype=torch.float16)
probabilities[:, 7] = 1
for _ in range(30):
    if (torch.multinomial(probabilities, 1) != 7).any():
        sys.exit("a class with a probability of 0 was drawn")
