"""Holds the one environment in which every change is tried.

It is changed in place, as the user's will be. Unchanged packages thus keep their bytecode, which takes
longer to make than all the rest of a trial.
"""

from __future__ import annotations

import contextlib
import dataclasses
import math
import os
import shutil
import uuid
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from harness.commands.bisect.installer import Installer
from harness.commands.bisect.locked_env import LockedEnv
from harness.common.errors import NotRun
from harness.common.system.inventory import recorded_files
from harness.stacks.cache import cached, release, remove
from harness.stacks.import_check import NO_TELEMETRY, Inventory
from harness.stacks.installing.build import Locked, build, install_lock, isolated
from harness.stacks.prepare import Say
from harness.stacks.resolving.lock import Pin
from harness.stacks.spec import Spec
from harness.stacks.stack import Stack
from harness.stacks.uv.command import uv

Ask = Callable[[str], bool]
"""Takes what completes "This will ...", and says whether the user agrees."""
_TORCHES_UNASKED = 3


class Workbench(Installer):
    def __init__(self, folder: Path, checkouts: Sequence[Path], say: Say, ask: Ask) -> None:
        """``checkouts`` are the metadata folders of packages that no index has. Their files are copied in."""
        super().__init__(math.inf, say, with_tools=False)
        self.folder, self._checkouts, self._ask = folder, checkouts, ask
        self._prefix = folder / "env"
        self._installed: dict[str, Pin] = {}
        self._torches: set[Pin] = set()

    @contextlib.contextmanager
    def _build(self, step: LockedEnv) -> Iterator[Stack]:
        yield self.stack(self.as_installed(step))

    def stack(self, env: LockedEnv) -> Stack:
        """Make it hold exactly these packages. Raises :class:`NotRun` if one does not install."""
        python, is_new = self._prefix / "bin" / "python", not self._prefix.exists()
        if "torch" in env.pins:
            self._allow_torch(env.pins["torch"])
        if env.lock.conda_pins:  # rattler links a whole environment in seconds
            found = build(Locked(Spec("solve", keep_env=("PYTHONPATH",)), env.python, env.lock), self._say, "bisect")
            return dataclasses.replace(found, variables={**NO_TELEMETRY, **found.variables})
        if stale := [name for name, pin in self._installed.items() if env.pins.get(name) != pin]:
            uv("pip", "uninstall", f"--python={python}", *stale)
            self._installed = {name: pin for name, pin in self._installed.items() if name not in stale}
        new = {name: pin for name, pin in env.pins.items() if name not in self._installed}
        if new or is_new:
            # A source package is built against the lock's NumPy.
            wanted = tuple(pin for name, pin in env.pins.items() if name in new or name == "numpy")
            # After a failure any of them may be there, so they are noted as something that no trial asks for.
            self._installed |= {name: Pin(name, None) for name in new}
            install_lock(self._prefix, env.python, dataclasses.replace(env.lock, pins=wanted), Spec("solve"))
            self._installed |= new
        if is_new:
            self._copy_checkouts(self._prefix / "lib" / f"python{env.python.series}" / "site-packages")
        # A recipe finds its own code through PYTHONPATH.
        return Stack(python, {**NO_TELEMETRY, **isolated(os.environ, ("PYTHONPATH",), self._prefix)})

    def inventory(self, env: LockedEnv) -> Inventory:
        stack = self.stack(env)
        return Inventory(stack.python, stack.variables)

    def _allow_torch(self, torch: Pin) -> None:
        is_too_many = torch not in self._torches and len(self._torches) >= _TORCHES_UNASKED
        if is_too_many and not self._ask("download more releases of torch, which may be gigabytes each"):
            raise NotRun(f"it would download {torch}")
        self._torches.add(torch)

    def _copy_checkouts(self, site: Path) -> None:
        for info in self._checkouts:
            for file in recorded_files(info):
                if not file.startswith(("..", "/")) and (info.parent / file).is_file():  # a script names its Python
                    (site / file).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy2(info.parent / file, site / file)


@contextlib.contextmanager
def workbench(checkouts: Sequence[Path], say: Say, ask: Ask) -> Iterator[Workbench]:
    """Lend a folder in the cache, from where uv can link its files. ``stacks prune`` removes one that is left."""
    folder = cached("solve", uuid.uuid4().hex, lambda _: None)
    try:
        yield Workbench(folder, checkouts, say, ask)
    finally:
        release(folder)
        remove(folder)
        Path(f"{folder}.lock").unlink(missing_ok=True)
