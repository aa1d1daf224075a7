"""Running a saved call again."""

from __future__ import annotations

import os

from harness.system.injection import INJECT, inject_fault


def rerun(path: str, fault: str = "") -> None:
    if fault:
        os.environ[INJECT] = fault
        inject_fault()
    from harness.capture import SavedCall

    SavedCall(path).run()
