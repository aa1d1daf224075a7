"""Reads the archive that ``collect`` leaves. Anyone may have sent it, so nothing in it is unpacked or run."""

from __future__ import annotations

import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from harness.common.errors import BadInput
from harness.common.formats.opening import check_size, naming, refusing_damage
from harness.common.system.hardware import Machine
from tools.golden.on_gpu import SECTIONS
from tools.gpu.collect import FORMAT, SUMMARY
from tools.gpu.node import Check
from tools.gpu.parts import PARTS

_MAX_BYTES = 2**29
_PARTS_WITH_RESULTS = {"cases": "cases/standard/results/", "deep": "deep/deep/results/"}
"""The other parts inject faults, so their results say nothing about the stack."""


@dataclass(frozen=True)
class PartSummary:
    format: int
    machine: Machine
    versions: dict[str, str | None]
    date: str
    checks: list[Check]


@dataclass(frozen=True)
class WorstError:
    mean: float
    worst: float


@dataclass(frozen=True)
class MeasuredSection:
    seeds: int
    errors: dict[str, dict[str, WorstError]]
    """By the name of a stage's golden outputs or of a problem, and then by output."""
    failed: dict[str, str]
    """The stages that went wrong in a way that is no rounding, each with the reason."""


@dataclass
class GpuArchive:
    parts: dict[str, PartSummary] = field(default_factory=dict)
    sections: dict[str, MeasuredSection] = field(default_factory=dict)
    results: dict[str, bytes] = field(default_factory=dict)
    """The content of a results file, by its part."""

    @property
    def first_part(self) -> PartSummary:
        return next(iter(self.parts.values()))


def read_archive(path: Path) -> GpuArchive:
    found = GpuArchive()
    with path.open("rb") as stream, naming(path), refusing_damage(), zipfile.ZipFile(stream) as archive:
        check_size(sum(entry.file_size for entry in archive.infolist()), _MAX_BYTES, "unpacked, the archive")
        names = archive.namelist()

        def read(name: str, kind: type) -> Any:
            try:
                return msgspec.json.decode(archive.read(name), type=kind)
            except msgspec.DecodeError as error:
                raise BadInput(f"{name}: {error}") from None

        for part in PARTS:
            if f"{part}/{SUMMARY}" in names:
                if read(f"{part}/{SUMMARY}", dict).get("format") != FORMAT:
                    raise BadInput(f"it is not in format {FORMAT}; upgrade the harness to read it")
                found.parts[part] = read(f"{part}/{SUMMARY}", PartSummary)
        if not found.parts:
            raise BadInput("it is not an archive that `python -m tools.gpu.collect` wrote")
        first = found.first_part
        if not first.machine.gpus:
            raise BadInput("it names no GPU")
        if any((part.machine, part.versions) != (first.machine, first.versions) for part in found.parts.values()):
            raise BadInput("its parts ran on different machines or stacks; give each an --out of its own")
        for section in SECTIONS:
            if f"errors/{section}.json" in names:
                found.sections[section] = read(f"errors/{section}.json", MeasuredSection)
        for part, folder in _PARTS_WITH_RESULTS.items():
            for name in names:
                if name.startswith(folder) and name.endswith(".jsonl"):
                    found.results[part] = archive.read(name)
    return found
