"""Turns a paste or a live environment into what the solver needs."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.commands.diff.runs import Reference
from harness.commands.doctor.diagnosis import Diagnosis
from harness.commands.doctor.kinds.requirements import CONFLICT
from harness.commands.doctor.live import Examination
from harness.commands.doctor.next_steps import PIP, UV, installer_of
from harness.commands.doctor.reproducer import Fault
from harness.common.errors import BadInput
from harness.common.formats.text import read_text
from harness.common.packages import canonical
from harness.stacks.files.reading import StackFile, read_contents
from harness.stacks.installing.build import Locked
from harness.stacks.installing.from_files import as_pasted
from harness.stacks.installing.live_conda import lock_of_prefix
from harness.stacks.pastes.paste import MAX_BYTES
from harness.stacks.pastes.pasted import Pasted


@dataclass(frozen=True)
class SolveOptions:
    command: tuple[str, ...] = ()
    """The test. With none, a script is made from the error."""
    keep: tuple[str, ...] = ()
    metric: re.Pattern[str] | None = None
    baseline: Reference | None = None


@dataclass(frozen=True)
class SolveRequest:
    pasted: Pasted
    fault: Fault | None
    installer: Sequence[str]
    is_live: bool = False
    checkouts: Sequence[Path] = ()
    """The metadata folders of the packages that were installed from a folder or a repository."""
    exact: StackFile | Locked | None = None
    """A lock, or a conda environment, which says more than versions can."""

    @classmethod
    def of_paste(cls, diagnosis: Diagnosis, file: Path) -> SolveRequest:
        dump, error = diagnosis.dump, diagnosis.error
        fault, installer = None, installer_of(dump.text)
        if error and error.cause.kind != CONFLICT:
            fault = Fault.of_error(error, dump)
        elif file.is_file() and (contents := read_contents(read_text(file, MAX_BYTES), file)):
            found = StackFile(str(file), contents)
            is_list_of_versions = not (contents.is_conda or contents.is_lock or contents.options or contents.sources)
            return cls(as_pasted(found), None, installer, exact=None if is_list_of_versions else found)
        if not (dump.packages or dump.involved):
            raise BadInput("the text names no package to install. Run --solve with no file, where the command fails")
        return cls(Pasted.of(str(file), dump), fault, installer)

    @classmethod
    def of_live(cls, found: Examination, *, has_command: bool) -> SolveRequest:
        """Take exactly what is installed. With no command, take the first import that fails, which there must be."""
        pasted, python = Pasted.of("live", found.dump), str(found.python)
        # The index's package of a checkout's name is other code, and may be a stranger's.
        copied = {canonical(info.name.partition("-")[0]) for info in found.checkouts}
        installed = found.survey.environment.packages.keys() - copied
        pasted = dataclasses.replace(pasted, wanted={name: v for name, v in pasted.wanted.items() if name in installed})
        installer: Sequence[str] = (python, *PIP[1:])
        if found.is_made_by_uv:
            installer = (*UV, "--python", python)
        fault = None
        if not has_command:
            fault = Fault.of_import(found.failed[0], found.dump.versions)
        if found.survey.environment.conda:
            return cls(pasted, fault, installer, True, exact=lock_of_prefix("live", Path(found.survey.prefix)))
        return cls(pasted, fault, installer, True, found.checkouts)
