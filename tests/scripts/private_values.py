"""Fails in a captured step, with private values of every type in every place that a call has."""

import argparse
import collections
import dataclasses
import datetime
import decimal
import os
import pathlib
import uuid

import numpy as np
import torch

from harness.capture import capture

Pair = collections.namedtuple("Pair", "first second")


@dataclasses.dataclass
class Settings:
    scale: float
    extra: object


class Attributes(dict):
    pass


def secrets():
    text, number, real = os.environ["TEXT"], int(os.environ["NUMBER"]), float(os.environ["REAL"])
    born = datetime.date(int(os.environ["YEAR"]), 6, 3)
    plain = [text, text.encode(), bytearray(text.encode()), number, real, complex(real, 0), decimal.Decimal(number)]
    plain += [born, datetime.datetime(born.year, 6, 3, 12), pathlib.Path(text), uuid.UUID(int=number), {text}]
    arrays = [np.array([text]), np.array([text], object), np.array([number]), np.float64(real), np.str_(text)]
    tensors = [torch.tensor(number), torch.tensor([real]), torch.tensor(list(text.encode()), dtype=torch.uint8)]
    values = [*plain, *arrays, *tensors, Pair(text, number), argparse.Namespace(about=text), {number: (text,)}]
    return {f"{text} {index}": value for index, value in enumerate(values)}


@capture
def step(model, batch, settings, params, unused, **more):
    speakers = [cut["custom"] for cut in batch["supervisions"]["cut"]], batch["supervisions"]["speaker"]
    print(len(speakers), params["mode"])
    return model(batch["inputs"] * settings.scale)


if __name__ == "__main__":
    model = torch.nn.Sequential(torch.nn.Linear(4, 4))
    vars(model[0]).update(secrets())
    cuts = [{"custom": {**secrets(), "mode": os.environ["TEXT"], "scale": float(os.environ["REAL"])}, **secrets()}]
    supervisions = {"cut": cuts, "speaker": [int(os.environ["NUMBER"]), os.environ["TEXT"]], **secrets()}
    batch = {"inputs": torch.randn(2, 9, 5), "supervisions": supervisions, int(os.environ["NUMBER"]): 1, **secrets()}
    params = Attributes(secrets(), mode="sum", site="north")
    step(model, batch, Settings(0.5, secrets()), params, list(secrets().values()), **secrets())
