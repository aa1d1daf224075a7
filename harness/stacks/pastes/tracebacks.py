"""Finds the exceptions in a paste, with their frames, as Python, IPython, Colab, pytest and rich print them.

Nothing here needs a line to itself, since pastes come wrapped, joined, and behind a logger's prefixes.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from harness.stacks.pastes.names import distribution_of, module_at

CAUSE, CONTEXT = "cause", "context"
_NEAR = 2500
"""The most characters from one frame to the next, or to the exception. IPython shows several lines of each."""
_LINK = r"(?:\]\([^\s)]{0,600}\))?"
_FRAME = re.compile(
    r"(?<![^\s\"'\[(|])(?P<path>[^\s\"|]{1,400}?\.pyx?|<(?:stdin|string|ipython-input)[\w-]{0,40}>|In ?\[\d+\])"
    rf"{_LINK}(?:\"?,\s+line\s+\d+|:\d+{_LINK}(?=[,:]?\s+in\s|\s+(?:-+> *)?\d+ )|(?=\s+in\s+(?:<|[\w.]+\(|\d+ )))"
    r"(?:[,:]? ?\s?in(?:\s(?P<function><[\w :]{1,30}>|[A-Za-z_][\w.]*))?)?"
)
_EXCEPTION = re.compile(
    r"(?<![\w./])(?<!except )(?:\w{1,40}\.){0,8}"
    r"(\w{1,60}(?:Error|Exception|Conflict|NotFound)|Exception|StopIteration"
    r"|(?<=[a-z0-9]\.)[A-Z][a-z]\w{1,60}(?=: +[^\s\d]))(?::(?!:) *|$)",
    re.M,
)
_START = re.compile(r"Traceback\s+\(most")
_OF_A_CRASH = re.compile(r"most\s+recent\s+call\s+first")
_CHAINED = re.compile(r"(direct\s+cause\s+of|Original\s+Traceback)|During\s+handling\s+of")
_CURRENT_LINE = re.compile(r"(?:-+>|\u2771) *\d+ |^> +", re.M)
_IMPORTED = re.compile(r"""(?:No\s+module\s+named|import\s+name\s+\S+\s+from|Error:\s+module)\s+'([A-Za-z_][\w.]*)'""")
# TorchCodec tries each FFmpeg in turn, and puts every attempt's traceback into one message.
_ATTEMPTS = re.compile(r"\[start\s+of\s+\w+\s+loading\s+traceback\].{0,60000}?(?:\[end\s+of\s|\Z)", re.S)


@dataclass(frozen=True)
class Frame:
    path: str
    module: str | None
    """None for the user's own code."""
    function: str
    source: str

    @property
    def package(self) -> str | None:
        if not self.module:
            return None
        return distribution_of(self.module)

    @property
    def is_import(self) -> bool:
        """Whether the module was still being imported. Markdown takes ``<module>`` for a tag, and drops it."""
        return self.function in ("<module>", "")


@dataclass(frozen=True)
class PastedException:
    type: str
    message: str
    """Its first line."""
    frames: tuple[Frame, ...]
    """The outermost first."""
    start: int
    end: int
    """Where the message ends at the latest."""
    link: str | None = None
    """How the exception before it led to it, if it did."""
    is_handled: bool = False
    """It was only logged for debugging."""


def nested_spans(text: str) -> list[range]:
    """List the stretches that are part of one exception's message, though they hold tracebacks."""
    return [range(*found.span()) for found in _ATTEMPTS.finditer(text)]


def exceptions_in(text: str) -> list[PastedException]:
    nested = nested_spans(text)
    marks = [found for pattern in (_FRAME, _EXCEPTION, _START) for found in pattern.finditer(text)]
    marks = sorted((mark for mark in marks if not any(mark.start() in span for span in nested)), key=re.Match.start)
    return list(_exceptions(text, marks))


def _exceptions(text: str, marks: list[re.Match[str]]) -> Iterator[PastedException]:
    frames: list[Frame] = []
    last_end = 0
    began: int | None = None
    for mark, end in zip(marks, [*(later.start() for later in marks[1:]), len(text)], strict=False):
        following = text[mark.end() : min(end, mark.end() + _NEAR)]
        if mark.re is _START or began is None:
            frames, began = [], mark.start()
        if mark.re is _FRAME:
            frames.append(Frame(mark["path"], module_at(mark["path"]), mark["function"] or "", _source(following)))
        elif mark.re is _EXCEPTION and _is_raised(mark, frames):
            link = None
            if last_end:
                link = _link(text[max(last_end, began - 300) : began + 9])
            is_handled = "DEBUG" in text[max(0, began - 100) : began]
            following = following.partition("Warning:")[0]
            message = " ".join(text[mark.end() : mark.end() + 500].strip().partition("\n")[0].split())
            yield PastedException(
                mark[1], message, tuple(frames), mark.start(), mark.end() + len(following), link, is_handled
            )
            last_end, began = mark.end(), None
        if end - mark.end() > _NEAR:
            began = None
    if len(frames) > 1 and not last_end and not _OF_A_CRASH.search(text):
        yield PastedException(
            "Traceback", "cut off before its error", tuple(frames), marks[-1].start(), marks[-1].end()
        )


def _is_raised(mark: re.Match[str], frames: list[Frame]) -> bool:
    """Say whether a name is that of a raised exception. One like ``pyarrow.lib.ArrowInvalid`` must end a traceback."""
    if not re.search("Error$|Exception$|Conflict$|NotFound$|StopIteration", mark[1]):
        return bool(frames) and mark.string[mark.start() - 1] == "\n" and "Warning" not in mark[1]
    return not _is_source(mark)


def _is_source(mark: re.Match[str]) -> bool:
    """Say whether an exception's name is in a line of code, as in ``except (OSError, ValueError):``."""
    before = mark.string[max(0, mark.start() - 60) : mark.start()].rpartition("\n")[2]
    return bool(re.search(r"\b(?:except|raise)\s[\w ,(]*$", before)) or (":" not in mark[0] and bool(before.strip()))


def _link(between: str) -> str | None:
    found = _CHAINED.search(between)
    if not found:
        return None
    if found[1]:
        return CAUSE
    return CONTEXT


def _source(following: str) -> str:
    if current := _CURRENT_LINE.search(following):
        following = following[current.end() :]
    return following.strip().partition("\n")[0][:300]


def modules_named(text: str) -> list[str]:
    """List the modules that errors say are missing, or lack a name."""
    return list(dict.fromkeys(_IMPORTED.findall(text)))
