"""A target's own process: it runs one computation after another, until one kills it."""

from __future__ import annotations

import dataclasses
import faulthandler
import pickle
import re
import sys
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from harness.errors import NotRun
from harness.pipeline.stages import resolve
from harness.plugin import devices
from harness.plugin.results_as_data import as_data
from harness.records.signature import Failure
from harness.records.target import Target
from harness.system.injection import inject_fault
from harness.system.processes import read_log

_CANNOT_RUN = {
    "out of memory": ("out of memory", "OUT_OF_MEMORY", "_ALLOC_FAILED", "can't allocate memory", "MemoryError"),
    "this build has no code for this GPU": ("no kernel image is available",),
}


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
    # A request for terabytes is a size that has overflowed, which is just what the ladders look for.
    if re.search(r"allocate (\d{4,}\.\d+ GiB|more than 1EB|\d{13,} bytes)", failure.reason):
        return pickle.dumps(failure)
    for reason_text, marks in _CANNOT_RUN.items():
        if status == "error" and any(mark in failure.reason for mark in marks):
            return pickle.dumps(NotRun(reason_text))
    return pickle.dumps(failure)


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
