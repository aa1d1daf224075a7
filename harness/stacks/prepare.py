"""The one way from a spec or an interpreter to a stack with our suite ready for it."""

from __future__ import annotations

import functools
import shutil
from collections.abc import Callable
from pathlib import Path

from harness.records.suite import suite_files, suite_hash
from harness.stacks.build import build
from harness.stacks.cache import cached
from harness.stacks.existing import adopt
from harness.stacks.nearest import rebuild
from harness.stacks.pasted import Pasted
from harness.stacks.spec import Interpreter, Spec
from harness.stacks.stack import Stack

Source = Spec | Interpreter | Pasted


@functools.cache
def staged_suite() -> Path:
    """A copy of the in-stack code, cases and fixtures: the only thing of ours on a stack's path.

    Our own site-packages never are, since they would replace the stack's NumPy.
    """

    def copy(folder: Path) -> None:
        for name, path in suite_files().items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, folder / name)

    return cached("suites", suite_hash(), copy)


def prepare(source: Source, say: Callable[[str], None]) -> Stack:
    """Raises :class:`NotRun` where the stack cannot be had."""
    if isinstance(source, Pasted):
        return rebuild(source, say)
    return build(source, say) if isinstance(source, Spec) else adopt(source, staged_suite(), say)
