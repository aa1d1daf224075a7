"""Finds the errors in a paste, reads each by its kind, and chooses the one that the paste is about."""

from __future__ import annotations

import bisect
import dataclasses
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass

from harness.commands.doctor.kinds import binaries, calls, interfaces, messages, requirements
from harness.commands.doctor.kinds.cause import UNKNOWN, Cause, Site, working_frames
from harness.stacks.pastes.dump import Dump
from harness.stacks.pastes.names import PYTHON, distribution_of, installed_as, is_familiar, module_at
from harness.stacks.pastes.tracebacks import CAUSE, PastedException, nested_spans

_MOST_PER_ROW = 40
_LONGEST_MESSAGE = 1000
_MESSAGE = 400
"""How far after an exception's name its message may still say what kind it is."""
_ONLY_FOLLOWS = re.compile(r"CalledProcessError|ChildFailedError|Process(Exited|Raised)Exception|NameError")
"""Exceptions that only report an earlier failure."""
_WARNING = re.compile(r"Warning:|\bWARN(?:ING)?\b|\bDEBUG\b|\bW [\w/.:]|dlerror")
_FATAL = re.compile(
    r"terminate called[^\n]{0,200}(?:\s+what\(\):\s*[^\n]{0,600})?|Check failed: .{1,400}|Segmentation fault"
    r"|Fatal Python error: .{1,200}|Illegal instruction|Aborted \(core dumped\)|libc\+\+abi[^\n]{1,600}"
)
_MODULE_OF_NAMESPACE = {"c10": "torch", "at": "torch", "Ort": "onnxruntime"}
_COMPLAINT = re.compile(r"^[ \[]*(?:\w+:? )?(?:ERROR|[Ee]rror|FATAL)(?:[:\]]| #\d| at ).{1,600}", re.M)
"""A program's own error, which counts only if there is no other."""
_MENDED = re.compile(
    r"\b(?:I|[Ww]e|[Aa]fter|which I|was|is now)\s+(?:have\s+|had\s+)?(?:fix|solv|resolv|mend)(?:ed|ing)\b"
    r"|\b(?:got|get)\s+(?:past|around)\b|worked\s+around|(?:went|goes)\s+away|(?<![没未法何么])解决(?:了|后|之后|[。.!]|(?=\n))"
)
_REPORTS_VERSIONS = re.compile(r"(?:check_install|collect_env|k2/version/\w+|commands/env)\.py$")
"""Issue templates ask for the output of these, whose own failures are beside the point."""


@dataclass(frozen=True)
class Error:
    cause: Cause
    message: str
    position: int
    raised: PastedException | None = None
    is_warning: bool = False
    """The program continued after this error."""
    gist: str = ""
    """The text that its row matched, without paths and punctuation. Repeats share it."""

    @property
    def is_understood(self) -> bool:
        return self.cause.kind != UNKNOWN

    @property
    def has_frames(self) -> bool:
        return bool(self.raised and self.raised.frames)


def errors_in(dump: Dump) -> list[Error]:
    """List the distinct errors, with the one that the paste is about first."""
    errors = _without_repeats(list(_of_chains(sorted(_found(dump), key=lambda error: error.position))))
    starts = [error.position for error in errors]

    def precedence(error: Error) -> tuple[object, ...]:
        """Put the first real failure first. One that is not understood is not passed over for a later one."""
        frames = error.raised.frames if error.raised else ()
        is_aside = error.is_warning or error.cause.kind == requirements.CONFLICT
        is_aside |= any(_REPORTS_VERSIONS.search(frame.path) for frame in frames)
        next_start = min((start for start in starts if start > error.position), default=0)
        is_mended = bool(_MENDED.search(dump.text, error.position, next_start))
        follows = bool(error.raised and _ONLY_FOLLOWS.fullmatch(error.raised.type)) and not error.is_understood
        return follows, is_aside, is_mended, not (error.is_understood or frames), error.position

    return sorted(errors, key=precedence)


def _found(dump: Dump) -> Iterator[Error]:
    text, nested, explained = dump.text, nested_spans(dump.text), set()
    # Where two rows match the same exception, the earlier row explains it.
    rows = [*messages.catalogued(), *binaries.ROWS, *requirements.ROWS, *interfaces.ROWS, *calls.ROWS]
    for pattern, read in (*rows, *messages.VAGUE_ROWS):
        for found in itertools.islice(pattern.finditer(text), _MOST_PER_ROW):
            raised = _exception_at(dump, found.start())
            if raised:
                place = raised.start
            else:  # its line, or its part of a very long line
                place = text.rfind("\n", 0, found.start()) + found.start() // 2000
            if place in explained or any(found.start() in span for span in nested):
                continue
            if cause := read(Site(found, raised, dump)):
                if cause.kind != requirements.CONFLICT:
                    explained.add(place)
                yield _error(cause, raised, found)
    for raised in dump.exceptions[:_MOST_PER_ROW] + dump.exceptions[_MOST_PER_ROW:][-_MOST_PER_ROW:]:
        if raised.start not in explained:
            message = _whole_message(raised, text)
            yield Error(_not_understood(raised, dump), message, raised.start, raised, raised.is_handled)
    fatal = _FATAL.search(text)
    if not (fatal or explained or dump.exceptions):
        fatal = _COMPLAINT.search(text)
    if fatal:
        cause = Cause(UNKNOWN, "The program stopped.", suspect=_stopped_in(fatal, dump))
        yield Error(cause, " ".join(fatal[0].split()), fatal.start())


def _stopped_in(fatal: re.Match[str], dump: Dump) -> str | None:
    """Name the package in which a program died: by its backtrace, or else by the namespace of a C++ exception."""
    # A native backtrace and Python's own dump both begin with the innermost frame.
    files = re.findall(r"site-packages/[\w./-]{1,200}", dump.text[fatal.end() : fatal.end() + 4000])
    modules = [module for module in map(module_at, files) if module]
    for namespace in re.findall(r"(\w+)::", fatal[0]):
        if is_familiar(module := _MODULE_OF_NAMESPACE.get(namespace, namespace)) or module in dump.packages:
            modules.append(module)
    if not modules:
        return None
    return installed_as(distribution_of(modules[0]), dump.packages)


def _whole_message(raised: PastedException, text: str) -> str:
    """Give an exception with all the lines of its message, which end at an empty line or a list of versions."""
    lines = re.split(r"\n\s*\n|\n[\w.-]+==", text[raised.start : raised.end])[0]
    if raised.message[:40] not in " ".join(lines.split()):
        lines = f"{raised.type}: {raised.message}"
    return " ".join(lines.split())[:_LONGEST_MESSAGE].rstrip(": ")


def _exception_at(dump: Dump, position: int) -> PastedException | None:
    """Find the exception whose message includes this position."""
    index = bisect.bisect_right(dump.exceptions, position, key=lambda raised: raised.start)
    if not index:
        return None
    raised = dump.exceptions[index - 1]
    if position > min(raised.end, raised.start + _MESSAGE + len(raised.message)):
        return None
    # After an empty line someone's words begin, unless a compiler's log follows.
    has_empty_line = re.search(r"[^:\s] *\n\s*\n", dump.text[raised.start : position])
    if has_empty_line and not raised.message.startswith("Failed to"):
        return None
    return raised


def _error(cause: Cause, raised: PastedException | None, found: re.Match[str]) -> Error:
    gist = re.sub(r"\s\(.*|\S*/|\W", "", found[0])
    if raised:
        message = f"{raised.type}: {raised.message}"
        if not cause.is_settled:
            message = _whole_message(raised, found.string)
        elif "\n" in found.string[raised.start : found.start()].strip() and found[0] not in message:
            start = found.string.rfind("\n", 0, found.start())
            message += " ... " + " ".join(found.string[start + 1 : found.end() + 200].partition("\n")[0].split())
        return Error(cause, message, raised.start, raised, raised.is_handled, gist)
    text, start = found.string, found.start()
    before = text[max(0, start - 800) : start]
    line = before.rpartition("\n")[2][-200:] + text[start : found.end() + 200].partition("\n")[0]
    if line.rstrip().endswith(":"):  # it introduces a list
        line = re.split(r"\n\s*\n\S", text[start : start + _MESSAGE])[0]
    # A warning's text may begin on the line after its name.
    is_warning = bool(_WARNING.search(line) or re.search(r"(?s)Warning: *\n(?!.*(?:warn\(|Traceback))", before))
    return Error(cause, " ".join(line.split()), start, None, is_warning, gist)


def _not_understood(raised: PastedException, dump: Dump) -> Cause:
    packages = (installed_as(frame.package, dump.packages) for frame in working_frames(raised) if frame.package)
    inward = list(dict.fromkeys(packages))
    # The exception's own name may begin with its module.
    if not inward and (module := re.match(r"([a-z]\w+)\.[\w.]*" + raised.type, dump.text[raised.start : raised.end])):
        inward = [name for name in [distribution_of(module[1])] if name != PYTHON]
    if not inward:
        return Cause(UNKNOWN, "The text shows no package in which it was raised.")
    sentence = f"Its innermost package is {inward[0]}"
    if len(inward) > 1:
        sentence += f", which {inward[1]} called"
    return Cause(UNKNOWN, f"{sentence}.", caller=inward[0], suspect=inward[0])


def _of_chains(errors: list[Error]) -> Iterator[Error]:
    """Keep one error of each chain: the last, unless an earlier one is its cause or is better understood."""
    chains: list[list[Error]] = []
    for error in errors:
        if error.raised and error.raised.link and chains:
            chains[-1].append(error)
        elif error.raised:
            chains.append([error])
        else:
            yield error
    for chain in chains:
        best = chain[-1]
        for later, earlier in itertools.pairwise(reversed(chain)):
            if _explains(earlier, later, best):
                best = earlier
        yield dataclasses.replace(best, position=chain[0].position)


def _explains(earlier: Error, later: Error, best: Error) -> bool:
    if best.cause.kind == interfaces.UNASKED_IMPORT:
        return False
    is_cause = bool(later.raised and later.raised.link == CAUSE)
    is_fallback = earlier.cause.kind == later.cause.kind  # as where one import is tried in place of another
    if earlier.is_understood:
        return is_cause or is_fallback or not best.is_understood
    return is_cause and not best.is_understood


def _without_repeats(errors: list[Error]) -> list[Error]:
    """Merge an error with its repeats, such as a thread's title. The fullest copy takes the place of the first."""
    merged: list[Error] = []
    for error in sorted(errors, key=lambda error: error.position):
        index = next((index for index, other in enumerate(merged) if _is_same(error, other)), None)
        if index is None:
            merged.append(error)
            continue
        fullest = max(
            merged[index], error, key=lambda copy: (copy.is_understood, bool(copy.cause.package), copy.has_frames)
        )
        is_warning = merged[index].is_warning and error.is_warning
        merged[index] = dataclasses.replace(fullest, position=merged[index].position, is_warning=is_warning)
    return merged


def _is_same(error: Error, other: Error) -> bool:
    if error.is_understood and other.is_understood:
        return error.gist == other.gist or error.cause.kind == other.cause.kind == "numpy-c-api"
    short, long = sorted((error.message, other.message), key=len)
    return short[:100] in long
