"""One table of a matrix that stands for a product of stacks."""

from __future__ import annotations

import itertools
import math
from typing import Any

from harness.common.errors import BadInput
from harness.stacks.spec import VERSION_KEYS, did_you_mean, pin

MAX_STACKS = 1000


def expand(name: str, table: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Each combination of the table's ``axes`` that its ``exclude`` does not name, as a plain table."""
    if "axes" not in table:
        return {name: table}
    common = {key: value for key, value in table.items() if key not in ("axes", "exclude")}
    axes, exclude = _checked(table["axes"], table.get("exclude", []))
    tables = {}
    for values in itertools.product(*axes.values()):
        chosen = dict(zip(axes, values, strict=True))
        if not any(rule.items() <= chosen.items() for rule in exclude):
            own = {key: value for key, value in chosen.items() if key in VERSION_KEYS}
            pins = [pin(key, value) for key, value in chosen.items() if key not in own]
            packages = common.get("packages", [])
            packages = [*packages, *pins] if isinstance(packages, list) else packages
            tables[_name(name, chosen)] = {**common, **own, "packages": packages}
    if not tables:
        raise BadInput("exclude leaves no stack")
    return tables


def _name(template: str, chosen: dict[str, str]) -> str:
    """An axis that the name has no ``{place}`` for goes at its end."""
    for key, value in chosen.items():
        place = f"{{{key}}}"
        template = template.replace(place, value) if place in template else f"{template}-{key}{value}"
    return template


def _checked(axes: Any, exclude: Any) -> tuple[dict[str, list[str]], list[dict[str, str]]]:
    lists = list(axes.values()) if isinstance(axes, dict) else [None]
    if not all(isinstance(one, list) and one and all(isinstance(value, str) for value in one) for one in lists):
        raise BadInput('each axis is a list of quoted versions, as in axes.torch = ["2.0.1", "2.1.0"]')
    if math.prod(map(len, axes.values())) > MAX_STACKS:
        raise BadInput(f"its axes make more than the limit of {MAX_STACKS:,} stacks")
    if not isinstance(exclude, list) or not all(isinstance(rule, dict) and rule for rule in exclude):
        raise BadInput('exclude is a list of tables, as in exclude = [{ torch = "2.0.1", cuda = "12.1" }]')
    for key, value in (item for rule in exclude for item in rule.items()):
        if key not in axes:
            raise BadInput(f"exclude names {key!r}, which is no axis{did_you_mean(key, list(axes))}")
        if value not in axes[key]:
            raise BadInput(f"exclude names {key} {value!r}, which is not on that axis")
    return axes, exclude
