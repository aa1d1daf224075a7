"""Changes a conda environment. Each package stays with the channel or the index that it came from."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Collection, Sequence

from packaging.specifiers import SpecifierSet

from harness.commands.bisect.locked_env import LockedEnv
from harness.commands.bisect.releases import Release
from harness.commands.doctor.solving.changes import Changer, goes_with_torch
from harness.common.errors import BadInput
from harness.stacks.conda.channels import package_of, solve
from harness.stacks.resolving.lock import CondaPin, Pin, Rules
from harness.stacks.spec import requirement_name


class CondaChanger(Changer):
    @property
    def _conda(self) -> dict[str, CondaPin]:
        return {pin.name: pin for pin in self.start.lock.conda_pins}

    def offered(self, package: str) -> list[Release]:
        if package not in self._conda:
            return super().offered(package)
        with contextlib.suppress(BadInput):
            releases = self.start.releases_of(package, ())
            return [release for release in releases if not release.obstacle and release.suits(self.start.python.series)]
        return []

    def requiring(self, requirements: Sequence[str], from_source: Collection[str] = ()) -> LockedEnv:
        ranges = {str(name): text for text in requirements if (name := requirement_name(text)) in self._conda}
        env = self.start
        if wheels := [text for text in requirements if text not in ranges.values()]:
            env = super().requiring(wheels, from_source)
        if not ranges:
            return env
        wanted = [
            f"{self._conda[name].package} {SpecifierSet(text.removeprefix(name))}" for name, text in ranges.items()
        ]
        specs = [*wanted, *self._held(with_torch=any(map(goes_with_torch, ranges)))]
        return env.with_conda_pins(solve(env.lock.channels, specs, prefer=env.lock.conda_pins))

    def as_of(self, day: str | None, *, with_torch: bool = False) -> LockedEnv:
        env = self.start
        if env.lock.wheel_pins:
            env = super().as_of(day, with_torch=with_torch)
        # What is held may be younger than the day, and so may what it needs: the solver then says that there is none.
        return env.with_conda_pins(solve(env.lock.channels, self._held(with_torch=with_torch), as_of=day))

    def _held(self, *, with_torch: bool) -> list[str]:
        """List the specs that keep the environment whole: its Python, what is kept, and what nothing needs."""
        needed = {package_of(text) for pin in self._conda.values() for text in pin.depends}
        specs = [f"python {self.start.python.series}.*"]
        for name, pin in self._conda.items():
            if name in self.kept or (name == "torch" and not with_torch):
                specs.append(f"{pin.package} =={pin.version}")
            if name == "torch" and pin.cuda == "cpu":
                specs.append(f"{pin.package} * *cpu*")
            elif pin.package not in needed or "py" in pin.build:
                specs.append(pin.package)
        return specs

    def _resolve(self, requirements: Sequence[str], rules: Rules) -> tuple[Pin, ...]:
        """Resolve wheels alone, so that none replaces a conda package."""
        provided = [name for name in self._conda if requirement_name(name) == name]
        path = self._option("excludes", provided, file_name="from-conda")
        return super()._resolve(requirements, dataclasses.replace(rules, options=(*rules.options, path)))
