# /// issue
# title = "EmbeddingBag loses the last bag of a 2-D input"
# symptom = "With include_last_offset=True, the output has one row too few. Nothing raises."
# cause = "The offsets that are made for a 2-D input lack the closing one."
# workaround = "Pass include_last_offset=False for 2-D input."
# needs = ["torch"]
# ops = ["EmbeddingBag"]
# mode = "eager"
# finding = ['^embedding_bag \(include_last_offset\)', 'its shape is']
# affected = [{ measured = ["torch>=1.12.1,<=2.9.1"] }]
# good = [{ measured = ["torch>=2.10.0"] }]
# links = ["https://github.com/pytorch/pytorch/issues/167974"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch

torch.manual_seed(0)
bag = torch.nn.EmbeddingBag(8, 4, mode="sum", include_last_offset=True)
result = bag(torch.randint(8, (3, 5)))
if len(result) != 3:
    sys.exit(f"3 bags gave {len(result)} rows")
