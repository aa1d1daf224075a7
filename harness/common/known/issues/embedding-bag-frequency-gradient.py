# /// issue
# title = "embedding_bag scales gradients by the wrong token's count"
# symptom = "With scale_grad_by_freq, a row's gradient can be divided by another row's count. Nothing raises."
# cause = "The CPU kernel looks the count up by the loop counter instead of by the token."
# workaround = "Use embedding and sum."
# needs = ["torch"]
# ops = ["embedding_bag"]
# mode = "eager"
# finding = ['^embedding_bag \(.*scale_grad_by_freq', 'wrong gradient']
# affected = [{ measured = ["torch>=1.12.1,<=2.13.0"] }]
# good = [{ measured = ["torch>=2.14.1"] }]
# links = ["https://github.com/pytorch/pytorch/issues/190063"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch
import torch.nn.functional as F

torch.manual_seed(0)
tokens = torch.tensor([[2, 2, 2, 5, 7]])
weight = torch.randn(8, 4, requires_grad=True)
bagged = F.embedding_bag(tokens, weight, mode="sum", scale_grad_by_freq=True)
plain = F.embedding(tokens, weight, scale_grad_by_freq=True).sum(1)
if not torch.allclose(torch.autograd.grad(bagged.sum(), weight)[0], torch.autograd.grad(plain.sum(), weight)[0]):
    sys.exit("the gradient differs from that of embedding and sum")
