"""Builds the data with which the page answers for the reader's own versions."""

from __future__ import annotations

import dataclasses
from typing import Any

from packaging.requirements import Requirement

from harness.common.known.catalogue import Range
from harness.common.output import printable
from harness.report.known import IssueEvidence
from harness.report.overview import Overview
from harness.report.table import Cell, Table
from harness.report.table_layout import MARKS


def lookup_data(overview: Overview) -> dict[str, Any] | None:
    if not overview.grids:
        return None
    return {"marks": MARKS, "tables": list(map(_table, overview.grids)), "bugs": list(map(_bug, overview.known_issues))}


def _table(table: Table) -> dict[str, Any]:
    return {
        "title": printable(table.title),
        "subject": printable(table.subject),
        "packages": table.packages,
        "axes": list(map(dataclasses.asdict, table.axes)),
        "cells": list(map(_cell, table.cells)),
    }


def _cell(cell: Cell) -> dict[str, Any]:
    fields = {
        "versions": cell.versions,
        "verdict": cell.verdict,
        "summary": printable(cell.summary),
        "reason": printable(cell.reason or ""),
        "like": cell.inferred_from,
        "installed": cell.installed,
        "channel": printable(cell.channel),
        "install": printable(cell.install or ""),
    }
    return {key: value for key, value in fields.items() if value}


def _bug(evidence: IssueEvidence) -> dict[str, Any]:
    issue = evidence.issue
    return {
        "id": issue.id,
        "title": issue.title,
        "note": issue.note,
        "gpu": issue.gpu,
        "axis": issue.axis,
        "releases": evidence.by_release,
        "affected": list(map(_range, issue.affected)),
        "good": list(map(_range, issue.good)),
    }


def _range(span: Range) -> dict[str, Any]:
    """Give a range as triples of a package, an operator and a version, which must all hold."""
    conditions: list[tuple[str, str, str]] = []
    for wanted in map(Requirement, span.when):
        parts = sorted((part.operator, part.version) for part in wanted.specifier)
        conditions += [(wanted.name, *part) for part in parts or [(">=", "0")]]
    return {"evidence": span.evidence, "when": conditions}
