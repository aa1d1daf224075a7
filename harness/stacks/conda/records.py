"""Converts between rattler's records and our pins."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from harness.common.packages import names_here
from harness.stacks.resolving.lock import CondaPin

if TYPE_CHECKING:
    from rattler import RepoDataRecord

_MD5_DIGITS = 32


def pins_of(records: Iterable[RepoDataRecord]) -> list[CondaPin]:
    """Convert the packages of one environment, in the order of their names."""
    by_package = {record.name.normalized: record for record in records}
    names = names_here({package: str(record.build) for package, record in by_package.items()})
    pins = [_pin(record, names[package]) for package, record in by_package.items()]
    return sorted(pins, key=lambda pin: pin.name)


def installed_pins(prefix: Path) -> list[CondaPin]:
    """Read exactly which conda packages an existing environment has."""
    from rattler import PrefixRecord

    return pins_of(map(PrefixRecord.from_path, prefix.glob("conda-meta/*.json")))


def _pin(record: RepoDataRecord, name: str) -> CondaPin:
    return CondaPin(
        name,
        str(record.version),
        record.url,
        (record.sha256 or record.md5 or b"").hex() or None,
        record.size,
        package=record.name.normalized,
        build=str(record.build),
        depends=tuple(record.depends),
        is_noarch_python=record.noarch.python,
    )


def record_of(pin: CondaPin) -> RepoDataRecord:
    from rattler import BuildString, PackageRecord, RepoDataRecord

    channel, subdir, file_name = str(pin.url).rsplit("/", 2)
    number = re.findall(r"(?:^|_)(\d+)(?=_|$)", pin.build) or [0]
    record = PackageRecord(
        pin.package,
        str(pin.version),
        BuildString.new_unchecked(pin.build),
        int(number[-1]),
        subdir,
        noarch="python" if pin.is_noarch_python else None,
        depends=list(pin.depends),
        size=pin.size,
    )
    if pin.content and len(pin.content) == _MD5_DIGITS:
        record.md5 = bytes.fromhex(pin.content)
    elif pin.content:
        record.sha256 = bytes.fromhex(pin.content)
    return RepoDataRecord(record, file_name, str(pin.url), f"{channel}/")
