"""Gives a noxfile a session for each stack of the matrix. This is public, for other projects' noxfiles too."""

from __future__ import annotations

import logging
import os
import sys
from collections.abc import Sequence
from pathlib import Path

import nox

from harness.cli import main
from harness.common.errors import INTERRUPTED, BadInput
from harness.stacks.spec import Spec
from harness.stacks.specs.matrix import Matrix

__all__ = ["add_sessions"]


def add_sessions(*command: str, requirements: Sequence[str] = (), matrix: str | Path | None = None) -> None:
    """Add the session ``default``, for the stacks that suit this machine, and one for each stack, with its tags.

    Each runs ``command``, or with none the harness's checks, with the ``requirements`` added to its stack.
    ``matrix`` is a file of your own stacks. Arguments after nox's ``--`` go to ``harness run``.
    """
    options = [f"--with={requirement}" for requirement in requirements]
    if matrix:
        options.append(f"--matrix={matrix}")
    matrix = matrix or os.environ.get("HARNESS_MATRIX")
    try:
        stacks = Matrix.load(Path(matrix) if matrix else None).stacks
    except BadInput as error:
        sys.exit(f"error: {error}")

    def run(session: nox.Session, *chosen: str) -> None:
        # A rerun command from the report already has the options and the command.
        arguments = [*chosen, *(option for option in options if option not in session.posargs), *session.posargs]
        if command and "--" not in arguments:
            arguments += ["--", *command]
        call_harness(session, "run", *arguments)

    @nox.session(python=False)
    def default(session: nox.Session) -> None:
        """The stacks that suit this machine, in one run. `harness stacks list` names them."""
        run(session)
        # The verdicts are the last word: nox would add "successful" to a run with caveats.
        logging.getLogger("nox").addFilter(lambda record: record.levelname != "SUCCESS")

    def add(spec: Spec) -> None:
        def on_stack(session: nox.Session) -> None:
            run(session, f"--stack={spec.name}")

        on_stack.__doc__ = _described(spec)
        nox.session(name=spec.name, python=False, tags=list(spec.tags), default=False)(on_stack)

    for spec in stacks.values():
        add(spec)


def _described(spec: Spec) -> str:
    versions = {"Python": spec.python, "torch": spec.torch, "CUDA": spec.cuda, "Numba": spec.numba, "k2": spec.k2}
    return ", ".join(f"{name} {version}" for name, version in versions.items() if version) or spec.name


def call_harness(session: nox.Session, *arguments: str) -> None:
    """Run a command in this process, so that killing nox stops it. Untested is an error: a skip would exit 0."""
    root = logging.getLogger()
    level = root.level
    root.setLevel(logging.WARNING)  # nox lets every library's log through, which would also turn on our -v
    try:
        code = main(arguments)
    finally:
        root.setLevel(level)
    if code == INTERRUPTED:
        raise KeyboardInterrupt
    if code:
        session.error(f"harness exited with {code}")
