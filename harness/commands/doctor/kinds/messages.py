"""Reads the messages that say their own cause: those in the catalogue, and a package's notice that it has changed."""

from __future__ import annotations

import functools
import re
from dataclasses import dataclass

import msgspec

from harness.commands.doctor.kinds.binaries import loader_of
from harness.commands.doctor.kinds.cause import Cause, Row, Site, row
from harness.commands.doctor.misfits import DRIVER, GPU, misfits
from harness.common._toml import tomllib
from harness.common.known.catalogue import FOLDER
from harness.stacks.pastes.names import FAMILIAR, usual_name


@dataclass(frozen=True)
class Message:
    pattern: str
    kind: str
    says: str
    """It may name the pattern's groups, and the ``package``."""
    package: str | None = None
    """The pattern may have a group of this name instead."""
    blames_loader: bool = False
    """The package is the one whose compiled code was being loaded."""
    advice: str = ""
    install: str | None = None
    against: str | None = None
    """What the package does not fit. If no package is given, it is the one whose version does not fit that."""
    rules_out: str | None = None
    settles: bool = True
    """False if it says what happened, and not why."""

    def read(self, site: Site) -> Cause:
        if not self.settles:
            return site.unsettled(self.kind, self.says, site.caller(None), self.advice)
        package = usual_name(site["package"]) or self.package
        if self.blames_loader:
            package = loader_of(site)
        elif not package:
            package = next((odd.package for odd in misfits(site.dump.likely) if odd.against == self.against), None)
        package = package and site.installed(package)
        sentence = self.says.format(**{**site.found.groupdict(), "package": site.named_or(package, "A package")})
        more = {"install": self.install, "against": self.against, "rules_out": self.rules_out}
        return Cause(self.kind, sentence, package, site.caller(package), self.advice, **more)  # type: ignore[arg-type]


@functools.cache
def catalogued() -> list[Row]:
    records = tomllib.loads(FOLDER.with_name("messages.toml").read_text("utf-8"))["message"]
    return [row(message.pattern, message.read) for message in msgspec.convert(records, list[Message])]


def _library_failed(site: Site) -> Cause | None:
    """Read a failure of one of CUDA's libraries, which says nothing unless a build does not fit the machine."""
    for misfit in misfits(site.dump.settled):
        if misfit.against in (DRIVER, GPU) and misfit.package in ("torch", *site.dump.involved):
            advice = f"Take a build of {misfit.package} that fits this GPU and its driver."
            return Cause("cuda-error", misfit.sentence, misfit.package, site.caller(misfit.package), advice)
    return None


def _announced(site: Site) -> Cause | None:
    """Read a message in which a package itself says that it has changed."""
    if not site.raised or site.found.start() > site.raised.start + len(site.raised.message) + 60:
        return None
    words = re.findall(r"([A-Za-z][\w-]+)\s+(?:v?\d+\.\d|release)", site.raised.message)
    package = next((name for name in map(usual_name, words) if name in FAMILIAR), None)
    if not package and site.innermost and re.match(r"raise\b", site.innermost.source):
        package = site.package_of(site.innermost)
    if not package:
        return None
    sentence = f"{site.who(package)} relies on something that {site.named(package)} says has changed."
    advice = f"Do as the message says, or upgrade the caller, or go back to an older {package}."
    return Cause("changed-behaviour", sentence, package, site.caller(package), advice, is_by_release=True)


VAGUE_ROWS = [
    row(r"CU(?:DNN|BLAS|SOLVER|SPARSE)_STATUS_|cuFFT error|invalid device function", _library_failed),
    row(
        r"\b(?:was|were|been|is|are) (?:now )?(?:removed|deprecated|renamed)|no longer (?:support|avail|accept)"
        r"|[Cc]hanged (?:the default|behavio|in\b)|in a future \w+ release|directly\. Use ",
        _announced,
    ),
]
"""These are tried last."""
