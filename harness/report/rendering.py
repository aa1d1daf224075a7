"""Renders ``index.html`` and ``report.md`` from templates that escape every value."""

from __future__ import annotations

import base64
import functools
import hashlib
import json
import urllib.parse
from collections.abc import Iterable
from pathlib import Path

import jinja2
from markupsafe import Markup

from harness.common.known.catalogue import catalogue
from harness.common.output import Abridged, abridged, counted, printable
from harness.report import table_layout
from harness.report.markdown_text import Markdown, code_block, escaped
from harness.report.overview import Overview
from harness.report.page_data import MARKS, VERDICT_MARKS, page_data
from harness.report.recommend import install_command

COMMENT_LIMIT = 65_000
"""Bytes. GitHub takes 65,536 characters in a comment."""
_LIST_LENGTHS = ((200, 200), (200, 15), (200, 4), (200, 0), (60, 0), (30, 0), (15, 0), (6, 0), (2, 0))
"""The rows of the lists that give the answer, and of those that give details. The details are shortened first."""
_ASSETS = Path(__file__).with_name("assets")
_SCRIPTS = ("model", "versions", "selection", "dom", "plots", "grid", "panel", "compare", "trends", "lookup", "main")
_STYLES = ("page", "grid", "tables")
_THE_REST = Markup('<span class="abridged"><button class="more">and {} more</button><span>, {}</span></span>')


def _link(**parameters: object) -> str:
    """Give the address of a state of the page."""
    return "?" + urllib.parse.urlencode({name: printable(value) for name, value in parameters.items()})


def _listed(names: Iterable[str], most: int = 3) -> Abridged:
    return abridged(names, most=most)


def _for_page(value: object) -> str:
    """Prepare a value for the page. Where a list is cut short, "and 44 more" is a button that shows the rest."""
    if isinstance(value, Markup):
        return value
    if not isinstance(value, Abridged):
        return printable(value)
    pieces: list[str] = []
    for part in value.parts:
        names = [part] if isinstance(part, str) else part
        pieces.append(printable(", ".join(names[: value.most])))
        if rest := names[value.most :]:
            pieces.append(_THE_REST.format(len(rest), printable(", ".join(rest))))
    return Markup().join(pieces)


@functools.cache
def _environment(html: bool) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("harness.report"),
        autoescape=html,
        finalize=_for_page if html else escaped,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(code_block=code_block, counted=counted, listed=_listed, ours=Markdown)
    environment.globals.update(link=_link, install=install_command, marks=MARKS, verdict_marks=VERDICT_MARKS)
    environment.globals.update(catalogue=catalogue(), layout=table_layout)
    return environment


def _inlined(names: tuple[str, ...], suffix: str) -> tuple[Markup, str]:
    """Give the files' text, and the hash by which the page's policy allows nothing else."""
    text = "\n" + "\n".join((_ASSETS / f"{name}{suffix}").read_text("utf-8") for name in names)
    return Markup(text), "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


def as_html(overview: Overview) -> str:
    (script, script_hash), (style, style_hash) = _inlined(_SCRIPTS, ".js"), _inlined(_STYLES, ".css")
    data = json.dumps(page_data(overview), separators=(",", ":")).replace("<", "\\u003c")
    return (
        _environment(True)
        .get_template("index.html")
        .render(
            report=overview,
            data=Markup(data),
            script=script,
            style=style,
            script_hash=script_hash,
            style_hash=style_hash,
        )
    )


def render_page(template: str, styles: tuple[str, ...], **values: object) -> str:
    """Render a page that has no script."""
    style, style_hash = _inlined(styles, ".css")
    return _environment(True).get_template(template).render(style=style, style_hash=style_hash, **values)


def as_markdown(overview: Overview, limit: float = COMMENT_LIMIT) -> str:
    """Render the longest lists that still fit into ``limit`` bytes. Each says how much it leaves out."""
    template = _environment(False).get_template("report.md")
    for most, details in _LIST_LENGTHS:
        text = template.render(report=overview, most=most, details=details)
        if len(text.encode()) <= limit:
            break
    return text


def main_table_as_markdown(overview: Overview) -> str:
    return _environment(False).get_template("main_table.md").render(main=overview.main_table)
