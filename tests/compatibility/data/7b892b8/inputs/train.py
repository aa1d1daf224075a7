"""Captures a failing step. Its message shows the arguments, the module, the generator and the settings."""

import torch
from capture import capture


@capture
def compute_loss(model, batch, scale=1):
    total = model(batch["inputs"]).sum().item() * scale
    raise ValueError(f"{total} {batch['text']} {torch.randint(10**6, ()).item()} {torch.get_default_dtype()}")


torch.set_default_dtype(torch.float64)
torch.manual_seed(7)
model = torch.nn.Linear(3, 1, bias=False)
torch.nn.init.constant_(model.weight, 2)
compute_loss(model, {"inputs": torch.arange(6.0).view(2, 3), "text": ["ace", "king"]}, scale=3)
