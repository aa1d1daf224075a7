"""Puts together what ``doctor`` says of an environment, as lines and as JSON."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from harness.common.packages import HEADLINE, matters
from harness.common.system.cuda import why_not_on
from harness.stacks.envinfo.claims import NOT_PACKAGES, Claim, Trust
from harness.stacks.envinfo.dump import Dump
from harness.triage.doctor.matches import Match, matches
from harness.triage.doctor.measured import Measured, measured_stacks, nearest_working
from harness.triage.doctor.misfits import misfits

_ALWAYS_SHOWN = (*HEADLINE, "gpu")
_DOUBTS = {
    Trust.TRIED: "one of several that were tried",
    Trust.TYPED: "typed in a sentence",
    Trust.BUILD_TIME: "what k2 was built with, taken for what runs",
    Trust.IMPLIED: "implied",
}


@dataclass(frozen=True)
class Diagnosis:
    dump: Dump
    problems: list[str]
    known: list[Match]
    nearest: Measured | None

    @classmethod
    def of(cls, dump: Dump, faults: Sequence[str] = ()) -> Diagnosis:
        known, ruled_out = matches(dump)
        remarks = [f"The text has the symptom of {one.id}, which a CPU build cannot have." for one in ruled_out]
        dump = dataclasses.replace(dump, remarks=[*dump.remarks, *remarks])
        avoid = [match.issue.id for match in known if match.by_symptom and not match.issue.note]
        nearest = nearest_working(measured_stacks(), dump.versions, avoid)
        return cls(dump, [*faults, *misfits(dump.versions)], known, nearest)

    @property
    def unknown(self) -> list[str]:
        return [name for name in _ALWAYS_SHOWN if name not in self.dump.facts]

    def to_json(self) -> dict[str, Any]:
        def claim(one: Claim) -> dict[str, Any]:
            return {"value": one.value, "source": one.source, "line": one.line or None, "doubt": _DOUBTS.get(one.trust)}

        def issue(match: Match) -> dict[str, Any]:
            fields = {key: getattr(match.issue, key) for key in ("id", "title", "cause", "links", "note")}
            fields["workaround"] = match.workaround
            return {**fields, "by": "symptom" if match.by_symptom else "version", "why": match.why}

        return {
            "environment": {name: self.dump.versions.get(name) for name in _ALWAYS_SHOWN},
            "known": [issue(match) for match in self.known],
            "problems": self.problems,
            "read": {name: claim(one) for name, one in self._shown.items()},
            "unknown": self.unknown,
            "conflicts": {name: [claim(one) for one in others] for name, others in self.dump.conflicts.items()},
            "remarks": self.dump.remarks,
            "packages": self.dump.packages,
            "nearest": self.nearest and dataclasses.asdict(self.nearest),
        }

    @property
    def _shown(self) -> dict[str, Claim]:
        facts = self.dump.facts
        others = [name for name in facts if name in NOT_PACKAGES or (matters(name) and not name.startswith("nvidia-"))]
        return {name: facts[name] for name in (*_ALWAYS_SHOWN, *others) if name in facts}

    def lines(self) -> Iterator[str]:
        """Yield the lines for a terminal. Only headings begin at the margin."""
        yield "Environment"
        for name, claim in self._shown.items():
            yield f"  {name:<20} {claim.value:<22}  {_origin(claim)}"
        if self.unknown:
            yield f"  unknown or absent: {', '.join(self.unknown)}"
        for name, others in self.dump.conflicts.items():
            rejected = "; ".join(f"{one.value} ({_origin(one)})" for one in others[:3])
            yield f"  conflict: {name} is taken as {self.dump.versions[name]}, and is also given as {rejected}"
        yield from (f"  {remark}" for remark in self.dump.remarks)
        yield from ("", "Problems")
        yield from (f"  {problem}" for problem in self.problems or ["None found in what is known."])
        yield from self._known_lines()
        yield from self._nearest_lines()

    def _known_lines(self) -> Iterator[str]:
        yield from ("", "Known issues")
        for match in self.known:
            issue = match.issue
            yield f"  {issue.id}: {issue.title}{' (by design, or never fixed)' if issue.note else ''}"
            if match.by_symptom or not issue.note:
                yield from (f"    Matched {match.why}", f"    Workaround: {match.workaround}")
            if match.by_symptom:
                yield from (f"    Cause: {issue.cause}", *(f"    {link}" for link in issue.links))
        if self.known:
            yield "  Nothing was run. `harness run --stack STACK -k known` measures them."
        else:
            yield "  None match."

    def _nearest_lines(self) -> Iterator[str]:
        if not (stack := self.nearest):
            return
        yield from ("", "Nearest stack measured to work")
        yield from (f"  {stack.name}: {stack.headline}", f"  Run on {stack.date}, on {stack.ran_on}.")
        for issue in (match.issue for match in self.known if match.by_symptom):
            tested = dict.fromkeys(stack.not_affected, "is free of") | dict.fromkeys(stack.affected, "is affected by")
            yield f"  It {tested.get(issue.id, 'was not tested for')} {issue.id}."
        versions = self.dump.versions
        if "gpu" in versions and (
            why := why_not_on(stack.versions["cuda"], versions.get("capability"), versions.get("driver"))
        ):
            yield f"  It cannot use your GPU: {why}."
        yield f"  {stack.install}"


def _origin(claim: Claim) -> str:
    place = f"{claim.source}, line {claim.line}" if claim.line else claim.source
    return f"{place}: {_DOUBTS[claim.trust]}" if claim.trust in _DOUBTS else place
