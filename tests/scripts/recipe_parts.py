"""What the scripts that train other projects' models share: their options, their data and their loop."""

import argparse
import random
import wave
from pathlib import Path

import numpy as np
import torch

AUDIO = Path(__file__).parents[2] / "fixtures/audio"
TOKENS = "_ abcdefghijklmnopqrstuvwxyz"  # the blank comes first
DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")


def clips(count):
    """Draw some of the shorter clips. Return their padded samples, their lengths, and their tokens."""
    lines = dict(line.split(" ", 1) for line in (AUDIO / "transcripts.txt").read_text().splitlines())
    waves, tokens = [], []
    for name in random.sample(sorted(lines, key=lambda name: len(lines[name]))[:6], count):
        with wave.open(str(AUDIO / f"{name}.wav")) as file:
            waves.append(torch.tensor(np.frombuffer(file.readframes(file.getnframes()), np.int16) / 32768).float())
        tokens.append([TOKENS.index(letter) for letter in lines[name]])
    return padded(waves), torch.tensor([len(samples) for samples in waves], device=DEVICE), tokens


def padded(rows, value=0):
    rows = [torch.as_tensor(row) for row in rows]
    return torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=value).to(DEVICE)


def text(tokens):
    return "".join(TOKENS[token] for token in tokens)


def main(build, loss_of, decode, build_full_size=None):
    """For each seed, build a model and its optimizer, train it and decode with it."""
    parser = argparse.ArgumentParser()
    parser.add_argument("--seed", type=int, default=0, help="the first seed")
    parser.add_argument("--seeds", type=int, default=1, help="how many seeds, each with its own weights and batches")
    parser.add_argument("--steps", type=int, default=2)
    parser.add_argument("--batch", type=int, default=2)
    parser.add_argument("--out", type=Path, help="a folder for the checkpoints and the transcripts")
    parser.set_defaults(build=build)
    if build_full_size:
        parser.add_argument("--full-size", dest="build", action="store_const", const=build_full_size)
    options = parser.parse_args()
    for seed in range(options.seed, options.seed + options.seeds):
        random.seed(seed)
        np.random.seed(seed)
        torch.manual_seed(seed)
        model, optimizer = options.build()
        model.train()
        for step in range(options.steps):
            loss = loss_of(model, *clips(options.batch))
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            print(f"seed {seed} step {step} loss {loss.item():.6f}")
        with torch.no_grad():
            transcripts = decode(model.eval(), *clips(options.batch)[:2])
        print(f"seed {seed} decoded {transcripts}")
        if options.out:
            torch.save(model.state_dict(), options.out / f"model-{seed}.pt")
            (options.out / f"transcripts-{seed}.txt").write_text("".join(f"{line}\n" for line in transcripts))
