"""Runs a command and leaves nothing of it behind, even when whoever started it is killed.

Usage: ``python guard.py FD COMMAND...``, where FD is a socket that the starter holds open. The most memory
that one of the command's processes held is sent back on it, in KiB.
"""

from __future__ import annotations

import contextlib
import ctypes
import glob
import os
import resource
import signal
import subprocess
import sys
import threading

_PR_SET_CHILD_SUBREAPER = 36


def _children() -> list[int]:
    found = []
    for path in glob.glob("/proc/[0-9]*/stat"):
        with contextlib.suppress(OSError, IndexError), open(path, "rb") as stat:
            if int(stat.read().rpartition(b")")[2].split()[1]) == os.getpid():
                found.append(int(path.split("/")[2]))
    return found


def _kill_group(leader: int) -> None:
    with contextlib.suppress(OSError):
        os.killpg(leader, signal.SIGKILL)


def _kill_orphans() -> None:
    """Descendants that left the group are handed to us, generation by generation."""
    orphans = _children()
    while orphans:
        for pid in orphans:
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
        orphans = _children()


def main(lifeline: int, command: list[str]) -> int:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    # Crashes are expected here, and a core file of torch takes gigabytes.
    resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))
    os.set_inheritable(lifeline, False)
    try:
        child = subprocess.Popen(command, close_fds=False, start_new_session=True)
    except OSError as error:
        print(f"cannot run {command[0]}: {error.strerror}", file=sys.stderr)
        return 127

    def watch() -> None:
        with contextlib.suppress(OSError):
            os.read(lifeline, 1)
        _kill_group(child.pid)

    threading.Thread(target=watch, daemon=True).start()
    signal.signal(signal.SIGTERM, lambda *_: _kill_group(child.pid))
    code = child.wait()
    _kill_group(child.pid)
    _kill_orphans()
    with contextlib.suppress(OSError):  # the starter has gone
        os.write(lifeline, b"%d" % resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
    if code < 0:  # die of the same signal
        with contextlib.suppress(OSError):
            signal.signal(-code, signal.SIG_DFL)
        os.kill(os.getpid(), -code)
    return code


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), sys.argv[2:]))
