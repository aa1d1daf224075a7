"""Shows a diagnosis, as lines for a terminal and as JSON."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from harness.commands.doctor.diagnosis import Diagnosis
from harness.commands.doctor.explaining import Error
from harness.commands.doctor.matches import Match
from harness.commands.doctor.next_steps import IN_PLACE, direction_of, install_command, settling_command
from harness.common.errors import FAILED, FINE
from harness.common.output import counted
from harness.common.packages import HEADLINE
from harness.stacks.pastes.claims import NOT_PACKAGES, Claim, Trust
from harness.stacks.pastes.dump import Dump
from harness.stacks.pastes.names import FAMILIAR
from harness.stacks.specs.issue_ranges import AFFECTED

_ALWAYS_SHOWN = (*HEADLINE, "gpu")
_MOST_OTHERS, _LONGEST_ASIDE = 3, 240
_DOUBTS = {
    Trust.TRIED: "one of several that were tried",
    Trust.TYPED: "typed in a sentence",
    Trust.BUILD_TIME: "what k2 was built with, taken for what runs",
    Trust.IMPLIED: "implied",
}


@dataclass(frozen=True)
class DoctorOutput:
    diagnosis: Diagnosis
    is_live: bool = False
    """An environment on this machine was examined. Only then is a problem a failure."""
    is_solving: bool = False
    """The search follows, so no command is shown before it."""

    @property
    def exit_code(self) -> int:
        if self.is_live and self.diagnosis.problems:
            return FAILED
        return FINE

    def lines(self) -> Iterator[str]:
        """Yield the sections. Only the answer and the headings begin at the margin."""
        answer = functools.partial(_error_lines, with_search=not self.is_solving)
        sections: Sequence[Callable[[Diagnosis], Iterator[str]]]
        sections = (answer, _other_lines, _problem_lines, _known_lines, _nearest_lines, _environment_lines)
        first, *rest = filter(None, (list(section(self.diagnosis)) for section in sections))
        yield from first
        for section in rest:
            yield from ("", *section)

    def to_json(self) -> dict[str, Any]:
        diagnosis, dump = self.diagnosis, self.diagnosis.dump
        return {
            "error": diagnosis.error and _error_json(diagnosis.error, dump),
            "other_errors": [_error_json(error, dump) for error in diagnosis.other_errors],
            "lead": diagnosis.lead and dataclasses.asdict(diagnosis.lead),
            "bisect": settling_command(diagnosis),
            "fix": None,
            "other_fixes": [],
            "environment": {name: dump.versions.get(name) for name in _ALWAYS_SHOWN},
            "known": [_match_json(match) for match in diagnosis.known],
            "problems": diagnosis.problems,
            "read": {name: _claim_json(claim) for name, claim in _shown(diagnosis).items()},
            "unknown": _unknown(diagnosis),
            "conflicts": {name: list(map(_claim_json, claims)) for name, claims in dump.conflicts.items()},
            "remarks": dump.remarks,
            "packages": dump.packages,
            "nearest": diagnosis.nearest and dataclasses.asdict(diagnosis.nearest),
        }


def _error_json(error: Error, dump: Dump) -> dict[str, Any]:
    cause = error.cause
    fields = {"kind": cause.kind, "message": error.message, "package": cause.package, "caller": cause.caller}
    fields |= {"suspect": cause.suspect, "summary": cause.sentence, "advice": cause.advice or None}
    return {**fields, "settled": cause.is_settled, "command": install_command(cause, dump)}


def _claim_json(claim: Claim) -> dict[str, Any]:
    return {"value": claim.value, "source": claim.source, "line": claim.line or None, "doubt": _DOUBTS.get(claim.trust)}


def _match_json(match: Match) -> dict[str, Any]:
    fields = {key: getattr(match.issue, key) for key in ("id", "title", "cause", "links", "note")}
    by = "symptom" if match.by_symptom else "version"
    return {**fields, "workaround": match.workaround, "by": by, "why": match.why}


def _unknown(diagnosis: Diagnosis) -> list[str]:
    return [name for name in _ALWAYS_SHOWN if name not in diagnosis.dump.facts]


def _shown(diagnosis: Diagnosis) -> dict[str, Claim]:
    """Choose the versions worth showing: the usual ones first, then those that the error involves."""
    dump = diagnosis.dump
    wanted: set[str | None] = {*NOT_PACKAGES, *FAMILIAR, *dump.involved}
    if diagnosis.error:
        wanted |= diagnosis.error.cause.packages
    others = [name for name in dump.facts if name in wanted or name.startswith("cuda-")]
    return {name: dump.facts[name] for name in (*_ALWAYS_SHOWN, *others) if name in dump.facts}


def _error_lines(diagnosis: Diagnosis, *, with_search: bool) -> Iterator[str]:
    error, dump = diagnosis.error, diagnosis.dump
    if error:
        cause = error.cause
        yield cause.sentence if cause.is_settled else f"Not settled. {cause.sentence}"
        yield f"  {error.message}"
        if cause.suspect and cause.suspect not in cause.sentence:
            yield f"  The package that is nearest to it is {cause.suspect}."
        if cause.advice:
            yield f"  {cause.advice}"
        if cause.install and with_search:
            yield from (f"  {direction_of(cause.install, dump)}:", f"    {install_command(cause, dump)}")
    elif diagnosis.lead or diagnosis.is_complaint:
        yield "Not settled. No error was recognised in the text."
    elif dump.text.strip():
        yield "No error was recognised in the text."
    if diagnosis.lead:
        yield f"  {diagnosis.lead}"
    if with_search and (command := settling_command(diagnosis)):
        place = ", run this in the environment that fails" if command == IN_PLACE else ""
        yield from (f"  {_purpose_of(error)}{place}:", f"    {command}")
        if "YOUR_SCRIPT" in command and not error:
            yield "  The script must fail where the result is wrong. Or let it print a number, and add --metric REGEX."
        if command.startswith("harness bisect"):
            yield "  Add a --with for each other package that it needs."


def _purpose_of(error: Error | None) -> str:
    if not (error and error.cause.is_settled):
        return "To settle it"
    if error.cause.install or error.cause.advice:
        return "To prove a fix"
    return "To learn whether to upgrade or to go back, and to which release"


def _other_lines(diagnosis: Diagnosis) -> Iterator[str]:
    if diagnosis.other_errors:
        yield "Also in the text, and perhaps unrelated"
    for error in diagnosis.other_errors[:_MOST_OTHERS]:
        yield from (f"  {error.cause.sentence}", f"    {_cut(error.message)}")


def _problem_lines(diagnosis: Diagnosis) -> Iterator[str]:
    problems = diagnosis.problems
    if diagnosis.error:
        problems = [problem for problem in problems if problem not in diagnosis.error.cause.sentence]
    if problems or not diagnosis.error:
        yield "Problems"
        yield from (f"  {problem}" for problem in problems or ["No versions were found that do not fit together."])


def _known_lines(diagnosis: Diagnosis) -> Iterator[str]:
    shown = [match for match in diagnosis.known if _is_worth_showing(match, diagnosis)]
    if diagnosis.known:
        yield "Known issues"
    for match in shown:
        yield from _match_lines(match)
    if hidden := len(diagnosis.known) - len(shown):
        yield f"  --all shows {counted(hidden, 'issue')} that only the versions match."
    if shown:
        yield "  Nothing was run. `harness run --stack STACK -k known` measures them."


def _is_worth_showing(match: Match, diagnosis: Diagnosis) -> bool:
    if match.by_symptom or match.issue.pair or diagnosis.shows_all:
        return True
    return not (match.issue.note or diagnosis.is_complaint)


def _match_lines(match: Match) -> Iterator[str]:
    issue = match.issue
    title = f"  {issue.id}: {issue.title}"
    if issue.note:
        title += " (by design, or never fixed)"
    yield title
    yield f"    Matched {match.why}"
    if match.standing.place == AFFECTED:
        yield f"    Workaround: {match.workaround}"
    else:
        yield f"    Workaround, only if this is the cause: {match.workaround}"
    if match.by_symptom:
        yield f"    Cause: {issue.cause}"
        yield from (f"    {link}" for link in issue.links)


def _nearest_lines(diagnosis: Diagnosis) -> Iterator[str]:
    stack = diagnosis.nearest
    if not stack or not (diagnosis.error or diagnosis.shows_all):
        return
    yield "Nearest stack measured to work"
    yield from (f"  {stack.name}: {stack.headline}", f"  Run on {stack.date}, on {stack.ran_on}.")
    for issue in (match.issue for match in diagnosis.known if match.by_symptom):
        if issue.id in stack.not_affected:
            yield f"  It is free of {issue.id}."
        else:
            yield f"  It was not tested for {issue.id}."
    yield f"  {stack.install}"


def _environment_lines(diagnosis: Diagnosis) -> Iterator[str]:
    dump = diagnosis.dump
    yield "Environment"
    for name, claim in _shown(diagnosis).items():
        yield f"  {name:<22} {claim.value:<22}  {_origin(claim)}"
    if unknown := _unknown(diagnosis):
        yield f"  unknown or absent: {', '.join(unknown)}"
    for name, others in dump.conflicts.items():
        if name in _shown(diagnosis):
            rejected = "; ".join(f"{claim.value} ({_origin(claim)})" for claim in others[:3])
            yield f"  conflict: {name} is taken as {dump.versions[name]}, and is also given as {rejected}"
    yield from (f"  {remark}" for remark in dump.remarks)


def _cut(message: str) -> str:
    if len(message) > _LONGEST_ASIDE:
        return f"{message[:_LONGEST_ASIDE]}..."
    return message


def _origin(claim: Claim) -> str:
    origin = claim.source
    if claim.line:
        origin += f", line {claim.line}"
    if claim.trust in _DOUBTS:
        origin += f": {_DOUBTS[claim.trust]}"
    return origin
