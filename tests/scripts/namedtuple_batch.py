"""Trains on a NamedTuple batch, which lightning-utilities 0.10.0 turns into a tuple."""

import collections

import pytorch_lightning
import torch

Batch = collections.namedtuple("Batch", "features targets")


class Model(pytorch_lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(1, 1)

    def training_step(self, batch, batch_idx):
        return (self.layer(batch.features) - batch.targets).sum()

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.1)


batches = torch.utils.data.DataLoader([Batch(torch.zeros(1), torch.ones(1))])
pytorch_lightning.Trainer(fast_dev_run=True).fit(Model(), batches)
