"""Says what makes two failures the same, and reads that from an exception or a dead process's log."""

from __future__ import annotations

import linecache
import os
import re
import signal
import traceback
from dataclasses import dataclass

from harness.common.redaction import REDACTED, REPLACEMENT, redact

_K2_CHECK = re.compile(r"^\[F\] \S*?([\w.]+):\d+:.*?(Check failed: .*)$", re.M)
_K2_GENERIC = "bad things"
_TRACEBACK = re.compile(
    r"Traceback \(most recent call last\):\n(?P<frames>(?:[ \t].*\n)+)(?P<kind>[\w.<>]+)(?:: ?(?P<text>.*))?"
)
_FRAME = re.compile(r'File "(?:.*[/\\])?(.*?)", line \d+,? in (\S+)')
_STATEMENT = re.compile(r'File "(?P<path>.*)", line (?P<line>\d+).*\n(?: {4}(?P<code>.*))?')
# From a heading of pytest's report to the next one, such as "Captured stdout", under which a test prints anything.
# A scoring script may print such a heading too, but not the test's name, or with --tb=line its place, below it.
_PYTEST_REPORT = re.compile(
    r"^(?:=+ (?:FAILURES|ERRORS) =+(?=\n_+ .* _+$|(?:\nE .*)*\n.+\.py:\d+: )|\w+ while loading conftest .*)\n"
    r"(?:(?!-+ Captured .* -+$|=+ .* =+$).*\n)*",
    re.M,
)
_PYTEST_ERROR = re.compile(r"^E {3,}(?:([\w.]*(?:Error|Exception|Iteration)\w*)(?:: |$))?(.*)$", re.M)
# Colours, a worker's rank, and the margin of an exception group.
_DECORATION = re.compile(r"\x1b\[[\d;]*m|^\[(?:rank|default)\d+\]: ?|^ {2,}(?:\| |\+ (?=Exception Group))", re.M)
# Python prints these and goes on, so they are not what ended the process.
_IGNORED = re.compile(r"(?:Exception ignored|Error in atexit|--- Logging error ---).*\n\Z")
_IN_THREAD = re.compile(r"Exception in thread .*\n\Z")
# Launchers raise these after a worker has failed; the worker's traceback is the one that counts.
_LAUNCHER_ERRORS = ("ChildFailedError", "ProcessRaisedException", "ProcessExitedException", "CalledProcessError")
_CHAINED = ("During handling of the above exception", "The above exception was the direct cause")
_NOISE = [
    (REPLACEMENT, REDACTED),
    (re.compile(r"0x[0-9a-fA-F]+"), "ADDRESS"),
    (re.compile(r"(?<![\w.])(?:[A-Za-z]:|~|\.\.?)?(?:[/\\][\w.+@~=-]+){2,}"), "PATH"),
    (re.compile(r"(?<![\w.])-?\d+(?:\.\d+)*(?:e[-+]?\d+)?"), "N"),
    (re.compile(r"\s+"), " "),
]


@dataclass(frozen=True)
class Signature:
    status: str
    kind: str
    """The exception's type or the signal; for a mismatch, the stage."""
    message: str = ""
    """Without addresses, numbers and paths; for a mismatch, the output."""
    frame: str = ""
    """The innermost one, as ``file:function``."""
    statement: str = ""
    """The line of code that raised, where the message does not tell it from another, as with a bare ``assert``."""

    def __str__(self) -> str:
        message = f": {self.message}" if self.message else ""
        return f"{self.status} {self.kind}{message}" + (f" @ {self.frame}" if self.frame else "")

    def to_json(self) -> dict[str, str]:
        return {name: value for name, value in vars(self).items() if value or name != "statement"}

    def is_same(self, known: Signature, *, log: str = "", same_code: bool = False) -> bool:
        """Say whether this is the ``known`` failure. Every command asks this one method.

        Between releases, code moves and messages grow, so a message that begins with the other is enough.
        With ``same_code`` nothing has moved, and the frames must agree too. ``log`` is this failure's output.
        """
        if (self.status, self.kind) != (known.status, known.kind):
            return False
        # Only some Pythons show the code of `python -c`, and a line's number cannot be compared with its code.
        statements = {self.statement, known.statement} - {""}
        if len(statements) == 2 and len({bool(re.fullmatch(r"line \d+", text)) for text in statements}) == 1:
            return False
        if same_code:
            return (self.message, self.frame) == (known.message, known.frame)
        if _K2_GENERIC in self.message + known.message:  # k2's check goes to stderr, which a capture does not save
            return self.frame == known.frame
        if self.status in ("mismatch", "flaky") and not self.frame:  # the message names an output
            return self.message == known.message
        shorter, longer = sorted((_words_of(self.message), _words_of(known.message)), key=len)
        if not longer:
            return self.status != "error" or self.frame == known.frame
        if shorter and f"{longer} ".startswith(f"{shorter} "):
            return True
        # With no traceback the message is the last line, and a release may print more after it.
        return self.kind.startswith("exit") and f" {_words_of(known.message)} " in f" {_words_of(log[-2000:])} "


def _words_of(text: str) -> str:
    """Drop punctuation and noise. A list of numbers counts as one, whatever its length."""
    return re.sub(r"\bN(?: N\b)+", "N", " ".join(re.findall(r"\w+", _without_noise(text))))


def _without_noise(text: str) -> str:
    for pattern, replacement in _NOISE:
        text = pattern.sub(replacement, text)
    return text


class Failure(Exception):
    """A case failed. ``reason`` is one line with the numbers left in, and ``log`` the evidence."""

    def __init__(self, signature: Signature, reason: str, log: str = "") -> None:
        super().__init__(signature, reason, log)
        self.signature, self.reason, self.log = signature, reason, log

    def __str__(self) -> str:
        return f"{self.signature.status}: {self.reason}"

    @classmethod
    def mismatch(cls, stage: str, output: str, reason: str, status: str = "mismatch") -> Failure:
        return cls(Signature(status, stage, output), reason)

    @classmethod
    def of_exception(cls, error: BaseException, stderr: str = "", status: str = "error") -> Failure:
        frames = "".join(traceback.format_tb(error.__traceback__)[-1:])
        trace = "".join(traceback.format_exception(type(error), error, error.__traceback__))
        return cls.of_parts(status, type(error).__name__, str(error), frames, stderr + trace)

    @classmethod
    def of_exit(cls, code: int | None, log: str, *, timed_out: bool = False, expected: bool = False) -> Failure:
        """Read why a process ended with this code. Unless an exit was ``expected``, any is a crash."""
        # faulthandler prints the innermost frame first.
        _, fatal, dump = log.rpartition("Fatal Python error")
        if timed_out or (not expected and code == 1 and re.search(r"^Timeout \(\d+:.*\)!$", log, re.M)):
            main_thread = log.rpartition("Thread 0x")[2] if "Timeout (" in log else ""
            return cls.of_parts("timeout", "Timeout", "no answer in the time allowed", _first_frame(main_thread), log)
        name = _signal_name(code)
        if name:
            frame = _first_frame(dump.rpartition("Current thread")[2]) if fatal else ""
            return cls.of_parts("crash", name, "", frame, log)
        if not expected:
            return cls.of_parts("crash", "Exit", f"the process ended with code {code}", "", log)
        last_line = log.strip().rpartition("\n")[2]
        return cls.of_parts("error", *(_last_exception(log) or (f"exit code {code}", last_line, "")), log)

    @classmethod
    def of_pytest_report(cls, report: str) -> Failure:
        """Read what pytest says of one test or file, without the rest of its output."""
        reported = _reported_by_pytest(report)
        return cls.of_parts("error", *reported, report) if reported else cls.of_exit(1, report, expected=True)

    @classmethod
    def of_parts(cls, status: str, kind: str, text: str, frames: str, log: str) -> Failure:
        """Make a failure from an exception's type and message. ``frames`` is a traceback's text, innermost last."""
        text, frames, log = redact(text), redact(frames), redact(log)  # first, since half a secret is not recognised
        if kind in _LAUNCHER_ERRORS:
            kind, text, frames = _last_exception(text) or (kind, text, frames)
        # k2's exception only says that something bad happened; the check itself goes to stderr.
        checks = _K2_CHECK.findall(log)
        if checks and (status == "crash" or _K2_GENERIC in text or (kind == "RuntimeError" and not text.strip())):
            text = "{}: {}".format(*checks[-1])
        line = text.strip().partition("\n")[0].strip()[:400]
        frame = ":".join(_FRAME.findall(frames)[-1]) if _FRAME.search(frames) else ""
        is_vague = status in ("error", "mismatch") and (not line or line.startswith("assert "))
        signature = Signature(status, kind, _without_noise(line), frame, _statement(frames) if is_vague else "")
        return cls(signature, f"{kind}: {line}" if line else kind, log)


def _first_frame(dump: str) -> str:
    found = _FRAME.search(dump)
    return found[0] if found else ""


def _statement(frames: str) -> str:
    """Name the innermost frame's line by its code, which stays the same when lines are added above it."""
    found = _STATEMENT.findall(frames)
    if not found:
        return ""
    path, line, code = found[-1][0], int(found[-1][1]), found[-1][2].strip()
    if not code:
        return f"line {line}"
    linecache.checkcache(path)  # a checkout changes between trials
    source = linecache.getlines(path) if path.endswith(".py") and os.path.isfile(path) else []
    earlier = [text.strip() for text in source[: line - 1]].count(code)
    return f"{code} (number {earlier + 1} in the file)" if earlier else code


def _signal_name(code: int | None) -> str | None:
    """Name the signal behind an exit code, if there is one. A shell reports it as 128 and its number."""
    if not code:
        return None
    try:
        return signal.Signals(-code if code < 0 else code - 128).name
    except ValueError:
        return None


def _last_exception(log: str) -> tuple[str, str, str] | None:
    """Read the type, message and frames of the exception that a log ends with."""
    log = _DECORATION.sub("", log + "\n")
    report = _PYTEST_REPORT.search(log)
    reported = report and _reported_by_pytest(report[0])
    if reported:
        return reported
    found = [match for match in _TRACEBACK.finditer(log) if not _follows(_IGNORED, match)]
    found = [match for match in found if not _follows(_IN_THREAD, match)] or found
    if not found:
        return None
    own = [match for match in found if not match["kind"].endswith(_LAUNCHER_ERRORS)]
    if len(own) < len(found):
        unchained = [match for match in own if not any(c in log[match.end() :][:120] for c in _CHAINED)]
        own = unchained[:1]
    last = (own or found)[-1]
    return last["kind"].rpartition(".")[2], last["text"] or _next_line(log, last.end()), last["frames"]


def _reported_by_pytest(report: str) -> tuple[str, str, str] | None:
    found = _PYTEST_ERROR.search(report)
    if not found:
        return None
    return (found[1] or "AssertionError").rpartition(".")[2], found[2], ""


def _follows(heading: re.Pattern[str], trace: re.Match[str]) -> bool:
    return bool(heading.search(trace.string, max(0, trace.start() - 1000), trace.start()))


def _next_line(log: str, position: int) -> str:
    """Read on after the type, since some messages, such as k2's, begin with a line break."""
    rest = log[position : position + 400]
    return rest.strip() if rest.startswith("\n ") else ""
