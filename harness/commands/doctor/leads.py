"""Finds the package that a text points to in its own words: one that worked in another release, or was upgraded."""

from __future__ import annotations

import re
from dataclasses import dataclass

from harness.common.packages import numbers
from harness.stacks.pastes.claims import NOT_PACKAGES, Trust, agree
from harness.stacks.pastes.dump import Dump
from harness.stacks.pastes.names import FAMILIAR, PYTHON, usual_name

_UPGRADED = re.compile(
    r"(?:\b(?:after|since|when|I|we) (?:have |just |recently )?(?:upgrad|updat|bump)(?:ed|ing)(?: to| my| the| from)?"
    r"|(?<![请要试])(?:升级|更新)[到至了]) ([a-z][\w.-]*\w)",
    re.I,
)


@dataclass(frozen=True)
class Lead:
    package: str
    good: str | None = None
    bad: str | None = None

    def __str__(self) -> str:
        if self.good and self.bad:
            return f"The text compares {self.package} {self.bad} with {self.good}."
        if self.good:
            return f"The text says that {self.package} {self.good} works."
        return f"The text says that {self.package} was upgraded."


def lead_in(dump: Dump) -> Lead | None:
    """Give the one package that the text points to. If it points to several, that is no lead."""
    leads = _compared(dump) or _upgraded(dump)
    if len(leads) != 1:
        return None
    return leads[0]


def _compared(dump: Dump) -> list[Lead]:
    leads = {}
    for name, good in dump.worked.items():
        bad = dump.versions.get(name)
        if name not in NOT_PACKAGES - {PYTHON} and not (bad and agree(good, bad)):
            leads[name] = Lead(name, _public(good), bad and _public(bad))
    for name, others in dump.conflicts.items():
        if name in dump.packages and len(others) == 1 and dump.facts[name].trust <= Trust.TYPED:
            older, newer = sorted((dump.versions[name], others[0].value), key=numbers)
            leads.setdefault(name, Lead(name, _public(older), _public(newer)))
    return list(leads.values())


def _upgraded(dump: Dump) -> list[Lead]:
    names = {usual_name(word) for word in _UPGRADED.findall(dump.text)}
    return [Lead(name) for name in names if name in FAMILIAR or name in dump.packages]


def _public(version: str) -> str:
    return version.partition("+")[0]
