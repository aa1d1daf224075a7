"""From the command line's words to what a traced run needs."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

from harness.common.errors import BadInput, NotRun
from harness.common.system.survey import survey
from harness.stacks.prepare import staged_suite
from harness.stacks.stack import Stack


def as_command(words: Sequence[str]) -> tuple[str, ...]:
    """A Python file runs in the stack's Python, whatever its first line says."""
    if not words[0].endswith(".py") and words[0] not in ("-m", "-c"):
        return tuple(words)
    if words[0].endswith(".py") and not os.path.isfile(words[0]):
        raise BadInput(f"{words[0]}: no such file")
    return ("python", *words)


def as_referee(stack: Stack) -> dict[str, Any]:
    found = survey(stack.python, staged_suite(), stack.variables, ("torch", "k2")).environment
    if "torch" not in found.versions:
        raise NotRun("the stack to compare with has no torch that imports")
    return {"python": str(stack.python), "variables": stack.variables, "has_k2": "k2" in found.versions}
