"""Which known issues an environment may have: by symptom first, by version second."""

from __future__ import annotations

from dataclasses import dataclass

from harness.dumps.dump import Dump
from harness.known.catalogue import EVIDENCE, Issue, catalogue
from harness.known.ranges import AFFECTED, GOOD, OUTSIDE, UNKNOWN, Standing, standing


@dataclass(frozen=True)
class Match:
    issue: Issue
    by_symptom: bool
    standing: Standing

    @property
    def why(self) -> str:
        where = self.standing
        if not self.by_symptom:
            return f"by version alone: {where.range}"
        return (
            "by symptom, "
            + {
                AFFECTED: f"and by version: {where.range}",
                UNKNOWN: f"with no version of {' or '.join(where.lacking)} to check against {where.range}",
                OUTSIDE: "but its versions are in no range known to be affected",
                GOOD: f"but its versions are known to be good: {where.range}",
            }[where.place]
        )

    @property
    def rank(self) -> tuple[object, ...]:
        place = (AFFECTED, UNKNOWN, OUTSIDE, GOOD).index(self.standing.place)
        evidence = EVIDENCE.index(self.standing.range.evidence) if self.standing.range else len(EVIDENCE)
        if self.by_symptom:
            return 0, place == 3, -len(self.issue.signature), place, evidence
        return 1, self.issue.note, evidence


def matches(dump: Dump) -> list[Match]:
    """Best first."""
    found = (Match(one, one.shows_in(dump.text), standing(one, dump.versions)) for one in catalogue().values())
    is_cpu_build = dump.versions.get("cuda") == "cpu"
    return sorted(
        (
            match
            for match in found
            if match.by_symptom
            or (match.standing.place == AFFECTED and match.issue.by_version and not (match.issue.gpu and is_cpu_build))
        ),
        key=lambda match: match.rank,
    )
