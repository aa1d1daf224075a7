"""Converts between rattler's records and our pins."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from harness.common.packages import distribution_name
from harness.stacks.resolving.lock import CondaPin

if TYPE_CHECKING:
    from rattler import RepoDataRecord

_MD5_DIGITS = 32


def pin_of(record: RepoDataRecord) -> CondaPin:
    package = record.name.normalized
    return CondaPin(
        distribution_name(package),
        str(record.version),
        record.url,
        (record.sha256 or record.md5 or b"").hex() or None,
        record.size,
        package=package,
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
