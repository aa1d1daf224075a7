import sys

import torch

torch.manual_seed(0)
model = torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.Tanh(), torch.nn.Linear(8, 4))
model[2].weight.data *= float((sys.argv[1:] or ["1"])[0])
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
model(torch.randn(5, 8)).square().mean().backward()
optimizer.step()
