"""Puts together what ``doctor`` finds in an environment: its error, what does not fit, and the known issues."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from harness.commands.doctor.explaining import Error, errors_in
from harness.commands.doctor.kinds.cause import Cause
from harness.commands.doctor.kinds.requirements import CONFLICT
from harness.commands.doctor.leads import Lead, lead_in
from harness.commands.doctor.matches import Match, matches
from harness.commands.doctor.measured import Measured, measured_stacks, nearest_working
from harness.commands.doctor.misfits import misfits
from harness.common.errors import BadInput
from harness.stacks.pastes.claims import NOT_PACKAGES
from harness.stacks.pastes.dump import Dump
from harness.stacks.pastes.reading import read_dump
from harness.stacks.specs.issue_ranges import AFFECTED
from harness.stacks.specs.issue_ranges import UNKNOWN as UNCHECKED
from harness.stacks.uv.command import Unreachable

_BUILDS = {"cuda": "torch", "k2-cuda": "k2", "nvvm": "numba"}
"""The package that is at fault where an issue goes by one of these versions."""


@dataclass(frozen=True)
class Diagnosis:
    dump: Dump
    error: Error | None
    """The error that the text is about."""
    other_errors: list[Error]
    problems: list[str]
    known: list[Match]
    nearest: Measured | None
    shows_all: bool = False
    """With ``--all``, issues and stacks that are unrelated to the error are shown too."""
    arguments: Sequence[str] | None = None
    """Those with which ``doctor`` finds this environment again. None if it came from standard input."""

    @classmethod
    def of_file(cls, file: Path, *, shows_all: bool = False) -> Diagnosis:
        """Diagnose a paste, where ``-`` is standard input. Refuse a text that says nothing about an environment."""
        diagnosis = cls.of(read_dump(file), shows_all=shows_all)
        if not (diagnosis.dump.facts or diagnosis.dump.worked or diagnosis.known or diagnosis.error):
            name = "standard input" if str(file) == "-" else file
            raise BadInput(
                f"{name} holds no version and no error. Paste the traceback and the output of `pip freeze`, "
                "or run `harness doctor --solve -- COMMAND` where it fails"
            )
        if str(file) != "-":
            diagnosis = dataclasses.replace(diagnosis, arguments=[str(file)])
        return diagnosis.with_evidence()

    def with_evidence(self) -> Diagnosis:
        """Add what the wheels on the index show about the error."""
        if not self.error:
            return self
        from harness.commands.doctor.facts.evidence import with_evidence  # a text with no error needs no index

        try:
            cause = with_evidence(self.error.cause, self.dump)
        except Unreachable as obstacle:
            remarks = [*self.dump.remarks, f"The wheels were not consulted: {obstacle}"]
            return dataclasses.replace(self, dump=dataclasses.replace(self.dump, remarks=remarks))
        return dataclasses.replace(self, error=dataclasses.replace(self.error, cause=cause))

    @cached_property
    def lead(self) -> Lead | None:
        """The package that the text itself points to, unless its error settles on another, or on a release."""
        lead = lead_in(self.dump)
        if lead and self.error and self.error.cause.is_settled:
            cause = self.error.cause
            if cause.install or cause.package != lead.package:
                return None
        return lead

    @property
    def is_complaint(self) -> bool:
        """Whether someone wrote the text in sentences, so that it is more than a list of versions."""
        return bool(self.dump.worked) or any(claim.source == "a sentence" for claim in self.dump.facts.values())

    @classmethod
    def of(cls, dump: Dump, faults: Sequence[str] = (), *, shows_all: bool = False) -> Diagnosis:
        known, ruled_out = matches(dump)
        remarks = [f"The text has the symptom of {issue.id}, which a CPU build cannot have." for issue in ruled_out]
        dump = dataclasses.replace(dump, remarks=[*dump.remarks, *remarks])
        errors = errors_in(dump)
        known = [match for match in known if all(match.issue.id != error.cause.rules_out for error in errors)]
        error = _with_known_issue(next(iter(errors), None), known)
        conflicts = [other.cause.sentence for other in errors if other.cause.kind == CONFLICT]
        others = [other for other in errors[1:] if _says_more(other, errors[0])]
        at_fault = None
        if error:
            at_fault = error.cause.package
            error = _with_misfit(error, dump)
        if not shows_all:  # a version in a sentence is too little to warn by
            known = [match for match in known if match.by_symptom or match.issue.axis in dump.settled]
        if error and not shows_all:
            known = [match for match in known if match.by_symptom or _bears_on(match, error.cause)]
        problems = [*faults, *(misfit.sentence for misfit in misfits(dump.settled, at_fault)), *conflicts]
        return cls(dump, error, others, problems, known, _nearest(dump, error, known, shows_all), shows_all)


def _says_more(other: Error, main: Error) -> bool:
    if not other.is_understood or other.cause.kind == CONFLICT or (other.is_warning and main.cause.is_settled):
        return False
    return other.cause.sentence != main.cause.sentence


def _with_known_issue(error: Error | None, known: list[Match]) -> Error | None:
    """Explain an error that names no package by a known issue, unless the versions rule that issue out."""
    if error and error.cause.package:
        return error
    for match in known:
        if not match.symptom or match.standing.place not in (AFFECTED, UNCHECKED):
            continue
        if not error:
            return Error(_cause_of(match, None), match.symptom, 0)
        if match.issue.patterns[0].search(error.message) or not error.has_frames:
            return dataclasses.replace(error, cause=_cause_of(match, error.cause.caller))
    return error


def _cause_of(match: Match, caller: str | None) -> Cause:
    issue = match.issue
    verb = "matches" if match.standing.place == AFFECTED else "may be"
    package: str | None = _BUILDS.get(issue.axis, issue.axis)
    if caller == package:
        caller = None
    if package in NOT_PACKAGES:
        package = None
    sentence = f"This {verb} the known issue {issue.id}: {issue.title}."
    if match.standing.place != AFFECTED:  # a message may have many causes, so without the versions it is only a lead
        return Cause("known-issue", sentence, caller=caller, suspect=package)
    return Cause("known-issue", sentence, package, caller, match.workaround)


def _with_misfit(error: Error, dump: Dump) -> Error:
    """Where an error only says that two parts do not fit, say it with their versions.

    Of an error that says nothing, suspect an extension that is built for another torch.
    """
    cause = error.cause
    for misfit in misfits(dump.likely, cause.package):
        if not cause.is_settled and misfit.against == "torch" and (not error.raised or misfit.package in dump.involved):
            cause = dataclasses.replace(cause, sentence=f"{cause.sentence} {misfit.sentence}", suspect=misfit.package)
            return dataclasses.replace(error, cause=cause)
        if (misfit.package, misfit.against) == (cause.package, cause.against):
            cause = dataclasses.replace(cause, sentence=misfit.sentence, install=misfit.requirement)
            return dataclasses.replace(error, cause=cause)
    return error


def _bears_on(match: Match, cause: Cause) -> bool:
    """Say whether an issue that was matched by version alone is about a mismatch of the package that failed."""
    return bool(match.issue.pair) and match.issue.pair[0].startswith(f"{cause.package}-")


def _nearest(dump: Dump, error: Error | None, known: list[Match], is_asked: bool) -> Measured | None:
    """Choose a stack to suggest. For an error, it must have been measured to be free of that error's issue."""
    issues = [match.issue.id for match in known if match.by_symptom]
    if error and not issues and not is_asked:
        return None
    return nearest_working(measured_stacks(), dump.versions, issues, anywhere=is_asked)
