"""Trains a small model for two steps, with no seed. Its arguments are a folder, and Python to run beforehand."""

import sys

import torch

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.hidden = torch.nn.Linear(20, 30)
        self.squash = torch.nn.Tanh()
        self.rest = torch.nn.Sequential(torch.nn.Dropout(0.2), torch.nn.ReLU(inplace=True), torch.nn.Linear(30, 5))

    def forward(self, features):
        hidden = self.hidden(features)
        hidden = self.squash(hidden)
        return self.rest(hidden)


model = Model().to(DEVICE)
exec("".join(sys.argv[2:]))
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
for _ in range(2):
    loss = model(torch.randn(16, 20, device=DEVICE)).pow(2).mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    print("loss", loss.item())
torch.save({"model": model.state_dict(), "torch": str(torch.__version__)}, sys.argv[1] + "/model.pt")
