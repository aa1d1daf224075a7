"""Which known issues an environment may have: by symptom first, by version second."""

from __future__ import annotations

import re
from dataclasses import dataclass

from harness.common.known.catalogue import EVIDENCE, Issue, catalogue
from harness.stacks.envinfo.dump import Dump
from harness.stacks.issue_ranges import AFFECTED, GOOD, OUTSIDE, UNKNOWN, Standing, standing
from harness.triage.doctor.symptoms import Symptoms

_BUILDS = {"cuda": {"torch", "cuda", "torchaudio", "k2", "k2-cuda"}, "k2-cuda": {"k2", "k2-cuda"}}
"""What cannot use a GPU where each is a CPU build."""


@dataclass(frozen=True)
class Match:
    issue: Issue
    by_symptom: bool
    standing: Standing
    workaround: str

    @property
    def why(self) -> str:
        where = self.standing
        if not self.by_symptom:
            return f"by version alone: {where.range}"
        against = f" against {where.range}" if where.range else ""
        return (
            "by symptom, "
            + {
                AFFECTED: f"and by version: {where.range}",
                UNKNOWN: f"with no version of {' or '.join(where.lacking)} to check{against}",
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


def matches(dump: Dump) -> tuple[list[Match], list[Issue]]:
    """Best first; and those whose symptom shows, but which a CPU build cannot have."""
    symptoms, found, ruled_out = Symptoms(dump.text), [], []
    for issue in catalogue().values():
        passage, where = symptoms.passage(issue), standing(issue, _versions_for(issue, dump))
        if issue.gpu and _lacks_cuda(issue, dump):
            ruled_out += [issue] if passage else []
        elif passage or (where.place == AFFECTED and issue.by_version):
            found.append(Match(issue, bool(passage), where, issue.workaround_for(passage or "")))
    return sorted(found, key=lambda match: match.rank), ruled_out


def _versions_for(issue: Issue, dump: Dump) -> dict[str, str]:
    """What stands in for the other half of a pair would always fit."""
    return {name: value for name, value in dump.versions.items() if not (name in issue.pair and dump.stands_in(name))}


def _lacks_cuda(issue: Issue, dump: Dump) -> bool:
    """Numba reaches a GPU without torch, and torch without k2. A thread may hold a CUDA build too."""
    versions = dump.versions
    cpu = {name for name in _BUILDS if versions.get(name) == "cpu" and name not in dump.conflicts}
    involved = {re.split(r"[^\w-]", condition)[0] for one in issue.affected for condition in one.when}
    return any(involved & _BUILDS[name] for name in cpu if not dump.stands_in(name))
