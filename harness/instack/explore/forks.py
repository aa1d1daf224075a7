"""Runs a function or a script in a forked process, which starts with the libraries imported and may die alone."""

from __future__ import annotations

import faulthandler
import multiprocessing
import os
import resource
import runpy
import signal
import sys
import tempfile
import traceback
from pathlib import Path
from typing import Any, Callable, Iterator, NamedTuple

from harness.common.errors import UNTESTED, NotRun

Send = Callable[[Any], None]


class _Raised(NamedTuple):
    error: Exception


class Fork:
    """Calls ``function(send)`` in a child. The parent must have started no threads and made no CUDA context."""

    def __init__(self, function: Callable[[Send], None]) -> None:
        self._receiver, sender = multiprocessing.Pipe(duplex=False)
        sys.stdout.flush()
        self._pid = os.fork()
        self.signal = ""
        """The name of the signal that ended it, once its messages have been read."""
        if self._pid:
            sender.close()
            return
        try:
            faulthandler.disable()
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            function(sender.send)
        except NotRun as reason:
            sender.send(_Raised(reason))
        except Exception as error:  # a fault of ours is no verdict on the stack
            place = traceback.extract_tb(error.__traceback__)[-1]
            cause = f"{type(error).__name__}: {error}, in {Path(place.filename).name}:{place.lineno}"
            sender.send(_Raised(NotRun(f"exploring itself failed: {cause}")))
        finally:
            os._exit(0)

    def messages(self) -> Iterator[Any]:
        """Yield what the child sends until it ends, and raise what it raises."""
        try:
            while True:
                try:
                    message = self._receiver.recv()
                except (EOFError, OSError):
                    return
                if isinstance(message, _Raised):
                    raise message.error
                yield message
        finally:
            self._receiver.close()
            status = os.waitpid(self._pid, 0)[1]
            if os.WIFSIGNALED(status):
                self.signal = signal.Signals(os.WTERMSIG(status)).name


def cpu_seconds() -> float:
    """Give the CPU time of this process and of its children that have ended, such as compilers."""
    return sum(os.times()[:4])


def silence() -> None:
    """Drop all that this process and its libraries print from now on."""
    with open(os.devnull, "wb") as nowhere:
        for descriptor in (1, 2):
            os.dup2(nowhere.fileno(), descriptor)


class ScriptOutcome(NamedTuple):
    code: int
    """As if the script had run alone: 1 if the bug shows, 0 if not, and 125 if it cannot be tested."""
    message: str


def run_script(source: str, seconds: int) -> ScriptOutcome:
    """Run the script of a finding or of a known issue, in a process in which nothing else has run."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "script.py")
        path.write_text(source, "utf-8")

        def run(send: Send) -> None:
            silence()
            signal.alarm(seconds)
            try:
                runpy.run_path(str(path), run_name="__main__")
            except SystemExit as end:
                send(ScriptOutcome(1, end.code) if isinstance(end.code, str) else ScriptOutcome(end.code or 0, ""))
            except Exception as error:
                send(ScriptOutcome(UNTESTED, f"{type(error).__name__}: {error}"))
            else:
                send(ScriptOutcome(0, ""))

        fork = Fork(run)
        # A script that expects a crash forks in its turn. If its child lives, that one speaks first.
        outcomes = list(fork.messages())
    return outcomes[0] if outcomes else ScriptOutcome(UNTESTED, f"the script ended with {fork.signal}")
