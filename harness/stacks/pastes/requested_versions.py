"""Finds versions that a paste names but that are not installed: asked for, told of, removed or commented out."""

from __future__ import annotations

import re
from collections.abc import Iterator

_PIN = re.compile(r"(?<![\w.-])([A-Za-z][\w.-]{0,80}?)(?:\[[\w,-]+\])?(?: ?={1,3} ?\d[\w.+]*| @ |-\d\S{0,200}\.whl)")
_PROSE = r"(?:and|then|but|with|on|in|it|I|so|gives?|fails?|pip3?|conda|uv|Successfully|Requirement|Collecting)(?!\S)"
# Where lines were joined, a command ends at the first word that cannot be an argument.
_ARGUMENT = rf"(?: +\\\n *| +)(?!{_PROSE}|[$#+-] )[^\s&;|]{{1,300}}(?<![\w)][.:])(?<!,)(?![^\s&;|])"
_PLACES = re.compile(
    "|".join(
        (
            rf"\b(?:pip[\d.]*|conda|(?:micro)?mamba|uv|poetry|pixi) (?:(?:un)?install|add|create|download)"
            rf"(?:{_ARGUMENT}){{0,80}}(?: +[^\s=]{{1,80}}=\S+)?",
            # pip freeze puts an editable install's version in a comment.
            r"(?<!\S)#(?![#\d]| Editable)[^\n]{0,120}$",
            r"(?<!\S)#+[ -]*[\w.\[\],-]{1,80} ?(?:= ?\S+|@ )",
            r"(?:found\s+for|the\s+requirement|depends\s+on|requested|no\s+version\s+of|Requires-Dist:)"
            r"\s+\S+(?: ?=\S+)?",
            r"Downloading\s+\S+",
            r"\(from\s[^()]{0,400}\)",
            r"Cannot\s+install\s[^:]{0,600}?\sbecause",
            r"because\s[\s\S]{0,600}?we\s+can\s+conclude(?:(?!\.\s)[\s\S]){0,300}",
        )
    ),
    re.M | re.I,
)
_CHANGES = re.compile(r"(?:(?<!\S)[-+~] [\w.-]{1,80}==\S+(?: \(from \S+\))?(?:\s+|$))+")
_BEFORE = re.compile(
    r"\b(?:(?:install|requires?|from|Collecting)(?:\s+(?:-\S+|\S+[=<>]\S+))*|needs|in(?:\s+the)?"
    r"|(?<!graded )(?<!dated )(?<!grading )(?<!dating )to|since|before|after|until|than"
    r"|(?:compiled|built)\s+(?:with|against|for|using)"
    r"|try|build|e\.g\.,?|depends on|Downloading|cached|Uninstalling|uninstalled|existing installation:)\s+[\"']?$",
    re.I,
)
_AFTER = re.compile(r"\s+depends\s+on\s+\S+?[=<>]")
_CLAUSE_END = re.compile(r"[.,;!?](?:\s|$)|\n|\b(?:but|while|whereas|however|now)\b|但是?", re.I)
_WORKS = re.compile(
    r"\b(?:work(?:s|ed|ing)|fine(?![ -]?tun)|ok(?:ay)?|fix(?:e[sd])?|(?:re)?solve[sd]|solution|workaround|downgrad\w+"
    r"|pin(?:ned|ning)?|(?:roll|go|went|switch)\w* back|revert\w*)\b"
    r"|退回|回退|降级|降到|就好|正常|没有?问题|可以|解决",
    re.I,
)
_FAILS = re.compile(
    r"n't\b|\b(?:not|no longer|never|stop\w*|fail\w*|break\w*|broke\w*|still|error)\b|不|无法|报错|失败", re.I
)


def requested_pins(text: str) -> Iterator[re.Match[str]]:
    """Yield the pins in a command, a comment, a resolver's complaint, or uv's list of what it removed."""
    for place in _PLACES.finditer(text):
        yield from _PIN.finditer(text, *place.span())
    for changes in _CHANGES.finditer(text):
        # Dashes alone are a list in YAML or Markdown.
        if "+ " in changes[0] or re.search(r"Uninstalled\s+\d+\s+package", _before(changes)):
            pins = _PIN.finditer(text, *changes.span())
            yield from (pin for pin in pins if text[pin.start() - 2] == "-")


def is_requested(found: re.Match[str]) -> bool:
    """Say whether the words beside a version show that it is only asked for."""
    return bool(_BEFORE.search(_before(found).rpartition("\n")[2]) or _AFTER.match(found.string, found.end()))


def is_said_to_work(text: str, start: int, end: int) -> bool:
    """Say whether the clause around a version calls it good or proposes it, so that it is not the one that fails."""
    before, after = (
        _CLAUSE_END.split(text[max(0, start - 120) : start])[-1],
        _CLAUSE_END.split(text[end : end + 120])[0],
    )
    clause = f"{before} {after}"
    return bool(_WORKS.search(clause)) and not _FAILS.search(clause)


def _before(found: re.Match[str]) -> str:
    return found.string[max(0, found.start() - 120) : found.start()]
