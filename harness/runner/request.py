"""Describes what a run is asked to do, which is the same for every stack."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from harness.common.records.result import Result


@dataclass(frozen=True)
class RunRequest:
    out: Path
    targets: tuple[str, ...] = ()
    depth: str = "standard"
    seed: int = 0
    explore: float = 0
    """In minutes."""
    keyword: str | None = None
    case_ids: tuple[str, ...] = ()
    case_folders: tuple[Path, ...] = ()
    input_folders: tuple[Path, ...] = ()
    command: tuple[str, ...] = ()
    timeout: float | None = None
    inject: str | None = None
    exit_first: bool = False
    resume: bool = False
    jobs: int = 1
    gpus: tuple[int, ...] | None = None
    """This stack's share of the visible GPUs. None is all."""
    batch: str = ""
    """Names a submission to Slurm, whose jobs take up each other's results."""

    def selection(self) -> list[str]:
        """Give the arguments of ``harness run`` that narrow the run, or replace its cases."""
        arguments = [f"--target={name}" for name in self.targets] + [f"--case={case}" for case in self.case_ids]
        arguments += ["-k", self.keyword] if self.keyword else []
        return [*arguments, "--", *self.command] if self.command else arguments

    def setting(self) -> list[str]:
        """Give the arguments that a rerun of any one case needs too."""
        arguments = [] if self.command else [f"--depth={self.depth}", f"--seed={self.seed}"]
        arguments += [f"--explore={self.explore:g}"] if self.explore else []
        arguments += [f"--cases={folder}" for folder in self.case_folders]
        arguments += [f"--inputs={folder}" for folder in self.input_folders]
        arguments += [f"--timeout={self.timeout:g}"] if self.timeout else []
        return [*arguments, f"--inject={self.inject}"] if self.inject else arguments


class Progress(Protocol):
    """Is told what one stack's run is doing."""

    def say(self, text: str) -> None: ...

    def advance(self, result: Result, done: int, total: int) -> None: ...
