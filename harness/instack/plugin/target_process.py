"""Every target computes in a long-lived process of its own.

Stand-ins need one for their environment variables. Giving one to the CPU and to each GPU too
means that a machine with no GPU runs the very code that a GPU node does, and that an abort or a
poisoned context costs one call, under plain pytest and in the middle of a Hypothesis search alike.
"""

from __future__ import annotations

import multiprocessing
import os
import pickle
import re
import sys
import tempfile
from pathlib import Path
from typing import Any, Mapping, Sequence

from harness.common.errors import NotRun
from harness.common.layout import PACKAGE
from harness.common.records.signature import Failure
from harness.common.records.target import Target
from harness.common.system.processes import Child, module_command, read_log
from harness.instack.plugin.worker import Request

GRACE_SECONDS = 30
_BEYOND_A_STAND_IN = re.compile(r"^the stand-in GPU cannot compute .*", re.M)


class _Process:
    def __init__(self, log: Path, env: Mapping[str, str]) -> None:
        self._log = log
        self._connection, theirs = multiprocessing.Pipe()
        command = module_command(sys.executable, PACKAGE.parent, "harness.instack.plugin.worker", theirs.fileno(), log)
        with theirs:
            self._child = Child(command, log, env=env, pass_fds=[theirs.fileno()])

    def ask(self, request: Request) -> Any:
        start = self._log.stat().st_size
        answer = self._answer(request, start)
        refusal = _BEYOND_A_STAND_IN.search(read_log(self._log, start))
        return NotRun(refusal[0]) if refusal else answer

    def _answer(self, request: Request, start: int) -> Any:
        try:
            self._connection.send(request)
            # The process times itself, which shows where it hangs. This is in case it cannot.
            if self._connection.poll(request.seconds + GRACE_SECONDS):
                return pickle.loads(self._connection.recv_bytes())
            code = None
        except (EOFError, OSError):
            code = self._child.wait(GRACE_SECONDS)
        return Failure.of_exit(code, read_log(self._log, start), timed_out=code is None)

    def close(self) -> None:
        self._connection.close()
        self._child.kill()


class TargetProcesses:
    """Starts each device's process when it is first needed, and again after it has died."""

    def __init__(self, variables: Mapping[str, str] | None = None) -> None:
        self._variables = dict(variables or {})
        self._logs = tempfile.TemporaryDirectory(prefix="harness-")
        self._running: dict[str, _Process] = {}

    def run(
        self,
        target: Target,
        function: Any,
        inputs: Mapping[str, Any],
        *,
        seconds: float,
        needs: Sequence[str] = (),
        referee: bool = False,
    ) -> Any:
        """``function(place, **inputs)`` as plain data. Raises :class:`Failure` or :class:`NotRun`."""
        try:
            call = pickle.dumps((function, dict(inputs)), 4)
        except (pickle.PicklingError, AttributeError) as error:
            raise TypeError(f"a target runs only functions defined at the top of a module: {error}") from None
        if target.device not in self._running:
            env = {**os.environ, **self._variables, **target.variables}
            self._running[target.device] = _Process(Path(self._logs.name, f"{target.device}.log"), env)
        try:
            answer = self._running[target.device].ask(Request(call, target, tuple(needs), referee, seconds, sys.path))
        except BaseException:  # interrupted: its late answer would be taken for the next call's
            self._running.pop(target.device).close()
            raise
        if isinstance(answer, Failure) and answer.signature.status in ("crash", "timeout"):
            self._running.pop(target.device).close()
        if isinstance(answer, (Failure, NotRun)):
            raise answer
        return answer

    def close(self) -> None:
        while self._running:
            self._running.popitem()[1].close()
        self._logs.cleanup()
