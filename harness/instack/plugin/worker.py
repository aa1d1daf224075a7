"""Runs one computation after another in a target's own process, until one kills it."""

from __future__ import annotations

import dataclasses
import faulthandler
import pickle
import sys
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from harness.common.errors import NotRun
from harness.common.records.shortage import why_starved
from harness.common.records.signature import Failure
from harness.common.records.target import Target
from harness.common.system.injection import inject_fault
from harness.common.system.processes import read_log
from harness.instack.pipeline.stages import resolve
from harness.instack.plugin import devices
from harness.instack.plugin.results_as_data import as_data


@dataclass(frozen=True)
class Request:
    call: bytes
    """The pickled function, or its ``module:name``, and its keyword arguments."""
    target: Target
    needs: tuple[str, ...]
    referee: bool
    seconds: float
    path: list[str]


def _compute(request: Request) -> Any:
    sys.path.extend(entry for entry in request.path if entry not in sys.path)
    function, inputs = pickle.loads(request.call)
    with devices.entered(request.target, request.needs) as place:
        if request.referee:
            place = dataclasses.replace(place, precision="fp64")
        return as_data(resolve(function)(place, **inputs), place)


def _answer(request: Request, log: Path) -> bytes:
    start = log.stat().st_size
    try:
        return pickle.dumps(_compute(request), 4)
    except NotRun as reason:
        return pickle.dumps(reason)
    except Exception as error:
        status = "crash" if devices.is_poisoned() else "error"
        failure = Failure.of_exception(error, read_log(log, start), status)
    devices.release_memory()
    obstacle = why_starved(failure)
    if status == "error" and "no kernel image is available" in failure.reason:
        obstacle = "this build has no code for this GPU"
    return pickle.dumps(NotRun(obstacle) if obstacle else failure)


def serve(connection: Connection, log: Path) -> None:
    faulthandler.enable()
    inject_fault()
    while True:
        try:
            request = connection.recv()
        except EOFError:
            return
        # The only timer that ends a native call which holds the interpreter's lock.
        faulthandler.dump_traceback_later(request.seconds, exit=True)
        answer = _answer(request, log)
        faulthandler.cancel_dump_traceback_later()
        connection.send_bytes(answer)


if __name__ == "__main__":
    serve(Connection(int(sys.argv[1])), Path(sys.argv[2]))
