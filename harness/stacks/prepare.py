"""Makes any kind of stack ready to run, with our cases beside it."""

from __future__ import annotations

import functools
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from harness.common import pretrained
from harness.common.errors import NotRun
from harness.common.layout import suite_files, suite_hash
from harness.common.system.survey import survey
from harness.stacks.cache import cached
from harness.stacks.files.reading import StackFile
from harness.stacks.installing.build import Locked, build
from harness.stacks.installing.checkouts import lock_with_checkouts
from harness.stacks.installing.existing import adopt
from harness.stacks.installing.from_files import lock_file
from harness.stacks.installing.nearest import nearest
from harness.stacks.pastes.pasted import Pasted
from harness.stacks.resolving.lock import Rules
from harness.stacks.spec import Interpreter, Spec
from harness.stacks.stack import Stack

Source = Spec | Interpreter | StackFile | Pasted | Locked
Say = Callable[[str], None]


@functools.cache
def staged_suite() -> Path:
    """Copy the in-stack code, cases and fixtures to the cache. That is the only thing of ours on a stack's path.

    Our own site-packages never are, since they would replace the stack's NumPy.
    """

    def copy(folder: Path) -> None:
        for name, path in suite_files().items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, folder / name)

    return cached("suites", suite_hash(), copy)


def locked(source: Spec | StackFile | Pasted | Locked, say: Say, *, for_gpu: bool = False) -> Locked:
    """Resolve a source. ``for_gpu`` takes torch's CUDA build though this machine has no GPU."""
    if isinstance(source, Locked):
        return source
    if sys.platform != "linux":
        raise NotRun("stacks are built on Linux only; pass an existing Python as the stack")
    if isinstance(source, Pasted):
        return nearest(source, say)
    if isinstance(source, StackFile):
        return lock_file(source, say)
    say("resolving")
    found = lock_with_checkouts(source, Rules(for_gpu=for_gpu), say)
    if found.lock.stale:
        say("the index cannot be reached: using the last lock")
    return found


def rebuilt(source: StackFile | Pasted, say: Say, python: str | None = None) -> Locked:
    """Resolve an environment as it was, with nothing of ours in it."""
    if isinstance(source, Pasted):
        return nearest(source, say, python=python, tools=False)
    return lock_file(source, say, python=python, as_it_was=True)


def fetch(source: Source, say: Say, *, for_gpu: bool = False) -> tuple[Source, Stack | None]:
    """Download all that another machine needs. The returned source can then be prepared offline.

    An interpreter behind a command prefix is not started, since it may work only on that machine.
    """
    staged_suite()
    if not isinstance(source, Interpreter):
        source = locked(source, say, for_gpu=for_gpu)
    elif source.prefix:
        return source, None
    return source, prepare(source, say)


def prepare(source: Source, say: Say) -> Stack:
    """Build or adopt the stack. Raises :class:`NotRun` if it cannot be installed."""
    if isinstance(source, Interpreter):
        return adopt(source, staged_suite(), say)
    return build(locked(source, say), say)


def fetch_models(stack: Stack, say: Say) -> list[dict[str, str | None]]:
    """Get the pretrained recognisers for a stack that can run them, and list each one's folder, or why it has none."""
    installed = [pin.name for pin in stack.pins]
    if not installed:
        installed = list(survey(stack.python, staged_suite(), stack.variables, modules=[]).environment.packages)
    if "transformers" not in installed:
        return []
    rows: list[dict[str, str | None]] = []
    for name, model in pretrained.MODELS.items():
        say(f"fetching {name}")
        try:
            folder = pretrained.fetch(model, stack.python, staged_suite(), stack.variables)
            rows.append({"name": name, "folder": str(folder), "reason": None})
        except NotRun as obstacle:
            say(f"no weights for {name}: {obstacle}")
            rows.append({"name": name, "folder": None, "reason": str(obstacle)})
    return rows
