"""Examines an environment on this machine."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.common.packages import IMPORTED_PACKAGES, matters
from harness.common.records.result import Result
from harness.common.system.hardware import driver_cuda, this_machine
from harness.common.system.survey import Survey
from harness.stacks.import_check import check_imports
from harness.stacks.installing.existing import start_of
from harness.stacks.pastes.claims import Claim, Trust, extends
from harness.stacks.pastes.dump import Dump
from harness.stacks.prepare import Source, prepare
from harness.stacks.spec import Interpreter


@dataclass(frozen=True)
class Examination:
    dump: Dump
    faults: list[str]
    failed: list[Result]
    """The imports that fail, those that were asked for first."""
    python: Path
    survey: Survey

    @property
    def is_made_by_uv(self) -> bool:
        settings = Path(self.survey.prefix, "pyvenv.cfg")
        return settings.is_file() and "\nuv = " in settings.read_text("utf-8", "replace")

    @property
    def checkouts(self) -> list[Path]:
        """The metadata folders of the packages that came from a folder or a repository, and so may be on no index."""
        origins = (file for site in self._sites for file in site.glob("*.dist-info/direct_url.json"))
        return [file.parent for file in origins if '"archive_info"' not in file.read_text("utf-8", "replace")]

    @property
    def _sites(self) -> set[Path]:
        return {Path(folder) for copies in self.survey.copies.values() for _, folder in copies}


def examine(source: Source) -> Examination:
    """Import all that a stack has, and list its faults. Nothing is installed for an existing interpreter."""
    asked: Sequence[str] = ()
    if isinstance(source, Interpreter):
        python, variables = start_of(source)
    else:
        stack = prepare(source, lambda _: None)
        python, variables, asked = stack.python, stack.variables, stack.asked
    check = check_imports(python, variables, asked, details=True)
    found, failed = check.survey, [*check.failures, *check.caveats]
    dump = Dump.of(_claims(found), "\n\n".join(result.evidence for result in failed), [f"This is {python}."])
    unmet = [f"{requirement}." for requirement in check.unmet if requirement.package in check.involved]
    return Examination(dump, [*_faults(found), *unmet], failed, python, found)


def _claims(found: Survey) -> Iterator[Claim]:
    machine, imported = this_machine(), dict(found.environment.versions)
    if "torch" in imported:
        imported["cuda"] = imported.get("cuda") or "cpu"
    gpu = next(iter(machine.gpus), None)
    driver = {"gpu": gpu and gpu.name, "capability": gpu and gpu.capability, "driver": machine.driver}
    sources: dict[str, Mapping[str, object]] = {
        "the import": {**imported, **{key: value for key, value in found.details.items() if "unresolved" not in key}},
        "its metadata": {name: value for name, value in found.environment.packages.items() if not imported.get(name)},
        "the driver": {**driver, "driver-cuda": driver_cuda()},
    }
    for source, facts in sources.items():
        yield from (Claim(name, str(value), source, Trust.PRINTED) for name, value in facts.items() if value)


def _faults(found: Survey) -> Iterator[str]:
    environment = found.environment
    yield from (f"{failure.case} fails: {failure.reason}" for failure in found.failures)
    if error := this_machine().driver_error:
        yield f"{error[0].upper()}{error[1:]}."
    for name in IMPORTED_PACKAGES:
        if libraries := found.details.get(f"{name}-unresolved"):
            yield f"{name} needs libraries that do not resolve: {libraries}."
        version, listed = environment.versions.get(name), environment.packages.get(name)
        path = Path(found.prefix, environment.loaded_from.get(name, ""))
        differs = version and listed and not (extends(version, listed) or extends(listed, version))
        homes = [Path(folder) for _, folder in found.copies.get(name, [])]
        if name in environment.loaded_from and homes and (differs or not _is_from(path, homes[0])):
            yield f"{name} {listed} in {homes[0]} is shadowed by {version or 'what is'} in {path.parent}."
    for name, copies in found.copies.items():
        if matters(name) and len({version for version, _ in copies}) > 1 and name != "setuptools":
            version, folder = copies[0]
            hidden = ", ".join(f"{other} in {place}" for other, place in copies[1:])
            yield f"{name} {version} in {folder} shadows {hidden}."


def _is_from(module: Path, site: Path) -> bool:
    """Say whether a module belongs to a site folder. An editable install leaves only a pointer there."""
    pointers = (
        file.read_text("utf-8", "replace") for pattern in ("*.pth", "__editable__*.py") for file in site.glob(pattern)
    )
    return site.resolve() in module.resolve().parents or any(str(module.parent.parent) in text for text in pointers)
