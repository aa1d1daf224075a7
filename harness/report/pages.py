"""``index.html`` and ``report.md``, from templates that escape every value."""

from __future__ import annotations

import re
from collections.abc import Sequence

import jinja2

from harness.records.text import printable
from harness.report.summary import Summary


class _Markdown(str):
    """Text that is already escaped."""


def _escape_markdown(value: object) -> str:
    if isinstance(value, _Markdown):
        return value
    line = " ".join(printable(value).split())
    return re.sub(r"([\\`*_\[\]<>|~&#!$@])", r"\\\1", line)


def _code_block(text: str) -> _Markdown:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return _Markdown(f"{fence}\n{printable(text).strip()}\n{fence}")


def _render(template: str, summaries: Sequence[Summary], *, html: bool) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("harness.report"),
        autoescape=html,
        finalize=printable if html else _escape_markdown,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["code_block"] = _code_block
    return environment.get_template(template).render(summaries=summaries)


def as_html(summaries: Sequence[Summary]) -> str:
    return _render("index.html", summaries, html=True)


def as_markdown(summaries: Sequence[Summary]) -> str:
    return _render("report.md", summaries, html=False)
