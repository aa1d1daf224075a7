"""Turns a paste or a live environment into what the solver needs."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.commands.doctor.diagnosis import Diagnosis
from harness.commands.doctor.kinds.requirements import CONFLICT
from harness.commands.doctor.live import Examination
from harness.commands.doctor.solving.output import PIP, UV, installer_of
from harness.commands.doctor.solving.reproducer import Fault
from harness.common.errors import BadInput
from harness.stacks.files.reading import StackFile, read_stack
from harness.stacks.installing.from_files import as_pasted
from harness.stacks.pastes.names import FAMILIAR
from harness.stacks.pastes.pasted import Pasted

_CHECKOUT = "installed from a checkout"


@dataclass(frozen=True)
class SolveRequest:
    pasted: Pasted
    fault: Fault | None
    installer: Sequence[str]

    @classmethod
    def of_paste(cls, diagnosis: Diagnosis, file: Path) -> SolveRequest:
        dump, error = diagnosis.dump, diagnosis.error
        if not (dump.packages or dump.involved):
            raise BadInput("--solve needs to know what is installed. Add the output of `pip freeze`")
        if error and error.cause.kind != CONFLICT:
            return cls(Pasted.of(str(file), dump), Fault.of_error(error, dump), installer_of(dump.text))
        # It may be a lock or requirements, which say more than their versions.
        if file.is_file():
            found = read_stack(str(file))
            return cls(as_pasted(found) if isinstance(found, StackFile) else found, None, installer_of(dump.text))
        return cls(Pasted.of(str(file), dump), None, installer_of(dump.text))

    @classmethod
    def of_live(cls, found: Examination) -> SolveRequest:
        """Take the first import that fails in a live environment. There must be one."""
        pasted, python = Pasted.of("live", found.dump), str(found.python)
        # The index's package of a private name would be a stranger's.
        private = {name: _CHECKOUT for name in found.checkouts if name not in FAMILIAR}
        wanted = {name: version for name, version in pasted.wanted.items() if name not in private}
        pasted = dataclasses.replace(pasted, wanted=wanted, left_out={**pasted.left_out, **private})
        installer: Sequence[str] = (python, *PIP[1:])
        if found.is_made_by_uv:
            installer = (*UV, "--python", python)
        return cls(pasted, Fault.of_import(found.failed[0], found.dump), installer)
