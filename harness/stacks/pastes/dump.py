"""Settles a paste's claims into one version of each thing, and keeps the claims that conflict."""

from __future__ import annotations

import collections
import dataclasses
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from harness.common.system.cuda import capability_of, cuda_of_tag
from harness.stacks.pastes.claims import NOT_PACKAGES, Claim, Trust, agree, extends
from harness.stacks.pastes.names import PYTHON, distribution_of, installed_as, is_familiar
from harness.stacks.pastes.threads import first_environment
from harness.stacks.pastes.tracebacks import PastedException, exceptions_in, modules_named

_HARDWARE = {"gpu", "capability", "driver"}
_STANDS_IN = {"k2-python": "python", "k2-torch": "torch"}


@dataclass(frozen=True)
class Dump:
    facts: dict[str, Claim]
    conflicts: dict[str, list[Claim]]
    """Claims that the chosen fact contradicts."""
    text: str = ""
    """The text in which to look for symptoms."""
    remarks: list[str] = field(default_factory=list)
    worked: dict[str, str] = field(default_factory=dict)
    """The versions that the text calls good, or proposes."""

    @classmethod
    def of(cls, claims: Iterable[Claim], text: str = "", remarks: Sequence[str] = ()) -> Dump:
        by_name, notes = collections.defaultdict(list), list(remarks)
        claims = list(claims)
        worked = {claim.name: claim.value for claim in claims if claim.trust == Trust.WORKED}
        kept, others = first_environment([claim for claim in claims if claim.trust != Trust.WORKED])
        for stated in kept:
            if (stated.name, stated.value) == ("python", "3.1"):
                notes.append(f"Line {stated.line} gives Python 3.1, which is how icefall cuts 3.10 and later short.")
            elif not stated.value:
                notes.append(f"{stated.name} comes from a URL or path that does not give its version.")
            else:
                for claim in (stated, *_implied(stated)):
                    by_name[claim.name].append(claim)
        facts = {name: _best(own) for name, own in by_name.items()}
        if "cuda" in facts:
            facts["cuda"] = _build_of(facts.get("torch"), by_name["cuda"])
        if "driver-cuda" in facts and "driver" in facts:
            beside = [claim for claim in by_name["driver"] if claim.line == facts["driver-cuda"].line]
            if beside and not any(agree(claim.value, facts["driver"].value) for claim in beside):
                del facts["driver-cuda"], by_name["driver-cuda"]  # it is another machine's
        for block in others:
            if len(block) > 1:
                notes.append(f"The versions from line {block[0].line} on are of another environment, and are left out.")
            for claim in block:
                if claim.name in facts and claim.value:
                    by_name[claim.name].append(claim)
        conflicts = {name: _against(facts[name], own) for name, own in by_name.items()}
        conflicts = {name: own for name, own in conflicts.items() if own}
        return cls(facts, conflicts, text, list(dict.fromkeys(notes)), worked)

    @property
    def versions(self) -> dict[str, str]:
        return {name: claim.value for name, claim in self.facts.items()}

    def stands_in(self, name: str) -> bool:
        """Say whether a version is known only from what k2 was built with."""
        return name in self.facts and self.facts[name].trust == Trust.BUILD_TIME

    @property
    def packages(self) -> dict[str, str]:
        return {name: value for name, value in self.versions.items() if name not in NOT_PACKAGES}

    @cached_property
    def likely(self) -> dict[str, str]:
        """The versions, except the ambiguous ones. They may explain an error, but prove nothing alone."""
        return {name: claim.value for name, claim in self.facts.items() if not self._is_open(claim)}

    @cached_property
    def settled(self) -> dict[str, str]:
        """The versions that can be stated as facts. A sentence may instead name a version that someone advises."""
        typed = {name for name, claim in self.facts.items() if claim.trust <= Trust.TYPED} - _HARDWARE
        return {name: version for name, version in self.likely.items() if name not in typed}

    def _is_open(self, claim: Claim) -> bool:
        if claim.name == "cuda" and claim.trust == Trust.LISTED:
            return True  # people often mean the CUDA of the toolkit or the driver
        if claim.trust <= Trust.TYPED:
            return claim.name == "cuda" or claim.name in self.conflicts
        return False

    @cached_property
    def exceptions(self) -> list[PastedException]:
        return exceptions_in(self.text)

    @cached_property
    def involved(self) -> list[str]:
        """The distributions that the errors name or pass through, the innermost first."""
        named = [distribution_of(module) for module in modules_named(self.text) if is_familiar(module)]
        passed = [frame.package for raised in self.exceptions for frame in reversed(raised.frames)]
        packages = (installed_as(name, self.packages) for name in (*named, *passed) if name and name != PYTHON)
        return list(dict.fromkeys(packages))


def _implied(claim: Claim) -> Iterator[Claim]:
    def also(name: str, value: str, trust: Trust = Trust.IMPLIED) -> Claim:
        return dataclasses.replace(claim, name=name, value=value, trust=min(trust, claim.trust))

    if claim.name in _STANDS_IN:
        yield also(_STANDS_IN[claim.name], claim.value, Trust.BUILD_TIME)
    local = claim.value.partition("+")[2]
    if claim.name == "torch" and local == "cpu":
        yield also("cuda", "cpu")
    if claim.name == "torch" and (cuda := cuda_of_tag(local)):
        yield also("cuda", cuda)
    if claim.name in ("k2", "k2-build") and (build := re.fullmatch(r"(?:cuda([\d.]+)|cpu)\.torch(.+)", local)):
        for stated in (also("k2-cuda", build[1] or "cpu"), also("k2-torch", build[2])):
            yield from (stated, *_implied(stated))
        yield also("cuda", build[1] or "cpu", Trust.BUILD_TIME)
    if claim.name == "k2-build":
        yield also("k2", re.sub(r"\.dev.*|\+.*", "", claim.value))
    if claim.name == "gpu" and (capability := capability_of(re.sub(r"(?i)(?<=TX)(?=\d)", " ", claim.value))):
        yield also("capability", capability)


def _best(claims: list[Claim]) -> Claim:
    """Choose the commonest of the most trusted claims, or else the first, and return its fullest form."""
    top = max(claim.trust for claim in claims)
    trusted = [claim for claim in claims if claim.trust == top]
    counts = collections.Counter(claim.value for claim in trusted)
    chosen = max(trusted, key=lambda claim: counts[claim.value])
    fuller = [claim for claim in claims if claim.trust >= min(top, Trust.LISTED) and extends(claim.value, chosen.value)]
    return max([chosen, *fuller], key=lambda claim: len(claim.value))


def _build_of(torch: Claim | None, claims: list[Claim]) -> Claim:
    """Choose torch's CUDA. A build's own tag wins, since people often state the toolkit's or the driver's."""
    tagged = set()
    if torch:
        tagged = {claim.value for claim in _implied(torch)}
    own = [claim for claim in claims if claim.value in tagged] or claims
    return _best([claim for claim in own if claim.trust not in (Trust.TYPED, Trust.LISTED)] or own)


def _against(chosen: Claim, claims: list[Claim]) -> list[Claim]:
    """List the claims that contradict the chosen one. A k2 built with another version is a fault, not a conflict."""
    others: dict[str, Claim] = {}
    for claim in claims:
        is_comparable = claim.trust != Trust.BUILD_TIME or chosen.trust <= Trust.BUILD_TIME
        if is_comparable and not agree(claim.value, chosen.value):
            others.setdefault(claim.value, claim)
    return list(others.values())
