"""Makes a script out of things that it computes, prints and writes. Any one can be changed, dropped or added."""

import random

CHANGES = ("change", "drop", "add")
_PRELUDE = """
import csv, json, logging, os, pickle, subprocess, sys, time, numpy as np
from pathlib import Path
out, started = Path(sys.argv[1]), time.time()
logging.basicConfig(filename=out / "log", level=logging.INFO, format="%(asctime)s %(message)s")
results, rows, words = {{"seconds": time.time()}}, [], []

def versions(thing):
    '''Give 0 for each time that a thing is to be done as it always is, and 1 where it is to be changed.'''
    return {{"change": [1], "drop": [], "add": [0, 0]}}.get(os.environ.get(f"THING_{{thing}}"), [0])
{}
"""
_EPILOGUE = """
(out / "results.json").write_text(json.dumps(results))
(out / "hyps.txt").write_text("".join(f"utt_{n} {line}\\n" for n, line in enumerate(["the end", *words])))
with open(out / "table.csv", "w") as table:
    csv.writer(table).writerows([("name", "value", "time"), ("first", 1.5, time.time()), *rows])
print(f"done in {time.time() - started:.4f} s, see {out}")
"""
_TORCH_PRELUDE = """
import torch
model = torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.BatchNorm1d(8), torch.nn.Tanh(), torch.nn.Linear(8, 4))
optimizer, checkpoint = torch.optim.Adam(model.parameters()), {}
model(torch.randn(6, 8)).square().mean().backward()
"""
_TORCH_EPILOGUE = """
torch.save({"model": model.state_dict(), "optimizer": optimizer.state_dict(), **checkpoint}, out / "epoch-1.pt")
"""
# In each, `changed` is 0 or 1, `n` counts its repeats, `name` is its own, and a change moves the number `x` by 1%.
PLAIN_THINGS = (
    "print('loss', x)",
    "print(f'{name}={x:.4f}, after {time.time() - started:.5f} s', file=sys.stderr)",
    "print('decoded', 12 + changed, 'utterances')",
    "print('best path:', ['cat', 'hat'][changed])",
    "logging.info('WER %.3f', x)",
    "subprocess.run(['echo', 'score', f'{x:.4f}'])",
    "results[f'{name}{n}'] = {'wer': x, 'errors': [3, 4]}",
    "results[f'{name}{n}'] = bool(changed)",
    "rows.append((name, x, time.time()))",
    "words.append(['on the mat', 'on a mat'][changed])",
    "np.save(out / f'{name}{n}.npy', np.where(np.arange(5000) == 77, x, np.arange(5000) * -1e4))",
    "np.save(out / f'{name}{n}.npy', np.arange(5000) + changed * (np.arange(5000) == 77))",
    "(out / f'{name}{n}.bin').write_bytes(bytes([0, 1, changed]))",
    "(out / f'{name}{n}.pkl').write_bytes(pickle.dumps({'scores': [x, 2.0]}))",
    "Path('exp').mkdir(exist_ok=True); Path(f'exp/{name}{n}.txt').write_text(f'total {x}')",
)
TORCH_THINGS = (
    "torch.nn.Conv1d(2, 3, 3)(torch.full((1, 2, 9), x))",
    "type(name, (torch.nn.Linear,), {'forward': lambda self, y: y @ self.weight * x})(4, 4)(torch.ones(4))",
    "model(torch.ones(6, 8).cumsum(0).div(6) ** x).sum()",
    "(model(torch.eye(8)).pow(3).sum() * x).backward()",
    "optimizer.param_groups[0]['lr'] = x / 10; optimizer.step()",
    "model[1].running_var.mul_(x + 1)",
    "checkpoint[f'{name}{n}'] = x",
    "checkpoint[f'{name}{n}'] = torch.full((300,), x)",
    "torch.save(torch.linspace(0, x, 99).argsort() + changed, out / f'{name}{n}.pt')",
)


def generated_script(seed, things):
    """Give the source of a script that does these things in some order. ``THING_3=drop`` makes it leave one out."""
    chance, body = random.Random(seed), []
    for number in chance.sample(range(len(things)), len(things)):
        body.append(f"for n, changed in enumerate(versions({number})):")
        body.append(f"    name, x = 'thing_{chr(97 + number)}', {chance.uniform(0.5, 9):.3f} * (1 + changed / 100)")
        body.append(f"    {things[number]}")
    if set(things) & set(TORCH_THINGS):
        body = [_TORCH_PRELUDE, *body, _TORCH_EPILOGUE]
    return _PRELUDE.format("\n".join(body)) + _EPILOGUE
