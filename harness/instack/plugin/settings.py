"""Declares and reads the plugin's command-line options."""

from __future__ import annotations

import argparse
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness.common.records.stack import DEPTHS, MOST_MINUTES_OF_EXPLORING
from harness.common.records.target import Target, choose_targets
from harness.common.system.hardware import this_machine

DEFAULT_TIMEOUT = {"quick": 300.0, "standard": 300.0, "deep": 1800.0}


def _minutes(text: str) -> float:
    if not 0 <= float(text) <= MOST_MINUTES_OF_EXPLORING:
        raise argparse.ArgumentTypeError(f"expected 0 to {MOST_MINUTES_OF_EXPLORING:,} minutes")
    return float(text)


def add_options(parser: pytest.Parser) -> None:
    option = parser.getgroup("harness", "speech stack harness").addoption
    option("--target", action="append", default=[], help="Where to compute, such as cpu or cuda:0. Repeatable.")
    option("--depth", choices=DEPTHS, default="standard", help="How much to run. Default: standard.")
    option("--seed", type=int, default=0, help="Seed of the generated inputs. Default: 0.")
    option("--case", action="append", default=[], help="Run only the case with this id. Repeatable.")
    option("--inputs", action="append", default=[], type=Path, help="A further folder of saved inputs.")
    option("--explore", type=_minutes, default=0, metavar="MINUTES", help="After the checks, explore for this long.")
    option("--require-gpu", action="store_true", help="Fail unless cases ran on a GPU.")
    option("--case-timeout", type=float, help="Seconds that one computation may take.")
    option("--results", type=Path, help="Write results for `harness report` into this folder.")
    option("--supervised", action="append", type=Path, help="Used by `harness run`: the journal, then a folder.")
    option("--claims", type=Path, help="Used by `harness run -j`: the file by which its processes share the cases.")
    option("--processes", type=int, default=1, help="Used by `harness run -j`: how many may share the cores.")


@dataclass(frozen=True)
class Settings:
    targets: list[Target]
    depth: str
    seed: int
    cases: list[str]
    inputs: list[Path]
    require_gpu: bool
    timeout: float
    results: Path | None
    supervised: list[Path] | None
    explore: float
    """In minutes."""
    workers: int
    """How many pytest processes share the cores."""

    @classmethod
    def of(cls, config: pytest.Config) -> Settings:
        option = config.option
        return cls(
            targets=choose_targets(option.target, len(this_machine().gpus), option.depth),
            depth=option.depth,
            seed=option.seed,
            cases=option.case,
            inputs=[folder.resolve() for folder in option.inputs],
            require_gpu=option.require_gpu,
            timeout=option.case_timeout or DEFAULT_TIMEOUT[option.depth],
            results=option.results.resolve() if option.results else None,
            supervised=option.supervised,
            explore=option.explore,
            workers=getattr(config, "workerinput", {}).get("workercount", option.processes),
        )

    @property
    def gpus(self) -> int:
        """Count the GPUs that are both here and among the targets."""
        indexes = {target.gpu_index for target in self.targets if target.is_gpu and not target.mode}
        return len(indexes & set(range(len(this_machine().gpus))))

    def reaches(self, depth: str) -> bool:
        return DEPTHS.index(self.depth) >= DEPTHS.index(depth)


SETTINGS = pytest.StashKey[Settings]()
