"""Holds what an error says about its cause, and the place in a paste where it was found."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass

from harness.stacks.pastes.dump import Dump
from harness.stacks.pastes.names import PYTHON, distribution_of, installed_as, is_familiar, module_at
from harness.stacks.pastes.tracebacks import Frame, PastedException

UNKNOWN = "unknown"
NAME = r"[A-Za-z_][A-Za-z0-9_]{0,99}"
DOTTED = rf"{NAME}(?:\.{NAME}){{0,15}}"
"""Only text that matches these ever reaches a command or a script."""
_USERS_MODULE = re.compile(
    r"utils?|(?:my|src|lib|app|main|core|common|local|tool|helper|script|test|config|model|module|layer|data|text|audio"
    r"|train|inference|infer|encoder|decoder|beam_search|scaling|optim)s?(?:_\w+)?"
)
"""Names that people give their own modules."""
_RELAYS = (
    "torch._ops",
    "torch._classes",
    "torch.utils._contextlib",
    "torch.autograd.grad_mode",
    "torch.nn.modules.module",
)
_PLUMBING = (PYTHON, "decorator", "wrapt", "lazy-loader", "ipython", "pytest", "cffi", "google-colab", "pyinstaller")


@dataclass(frozen=True)
class Use:
    """Something that the caller takes from a module: the module itself, a name in it, or a member of that."""

    module: str
    """Empty if the text does not show it."""
    name: str | None = None
    member: str | None = None
    """An attribute, or a keyword of the name or of one of its methods."""
    is_keyword: bool = False
    """The member is a keyword of the name itself."""


@dataclass(frozen=True)
class Cause:
    kind: str
    sentence: str
    package: str | None = None
    """The distribution that changed or is at fault."""
    caller: str | None = None
    advice: str = ""
    use: Use | None = None
    is_by_release: bool = False
    """Another release of the package may fix it, so bisecting its releases is worthwhile."""
    against: str | None = None
    """What the package does not fit, as in ``Misfit.against``."""
    rules_out: str | None = None
    """A known issue that has the same symptom, and cannot be the cause here."""
    install: str | None = None
    """The requirement that mends it, by the evidence."""
    library: str | None = None
    """The file that is missing."""
    suspect: str | None = None
    """The package that is nearest to the error, where nothing shows it to be at fault."""
    is_open: bool = False
    """It says what happened, and not why."""

    @property
    def is_settled(self) -> bool:
        """Whether the text says enough to name a package, or to say what to do without one."""
        return bool(self.package or self.advice) and not (self.suspect or self.is_open)

    @property
    def packages(self) -> set[str | None]:
        return {self.package, self.suspect, self.caller}


@dataclass(frozen=True)
class Site:
    found: re.Match[str]
    raised: PastedException | None
    """The exception whose message it is in, if the paste shows that."""
    dump: Dump

    def __getitem__(self, group: str) -> str:
        return self.found.groupdict().get(group) or ""

    @property
    def frames(self) -> list[Frame]:
        """The frames that do more than pass a call on, the innermost first."""
        return working_frames(self.raised)

    @property
    def innermost(self) -> Frame | None:
        return next(iter(self.frames), None)

    def ahead(self, length: int) -> str:
        return self.found.string[self.found.start() : self.found.end() + length]

    def behind(self, length: int) -> str:
        return self.found.string[max(0, self.found.start() - length) : self.found.start()]

    def provider(self, module: str) -> str:
        if module.startswith("numba.cuda") and "numba-cuda" in self.dump.packages:
            return "numba-cuda"
        return installed_as(distribution_of(module), self.dump.packages)

    def installed(self, family: str) -> str:
        """Give the name under which the text has a package. NVIDIA's end in the CUDA that they are for."""
        names = (name for name in self.dump.packages if re.fullmatch(rf"{re.escape(family)}(-cu\d+)?", name))
        return next(names, installed_as(family, self.dump.packages))

    def unsettled(self, kind: str, what: str, suspect: str | None, advice: str = "", use: Use | None = None) -> Cause:
        """Say what happened, where the text does not show which package is at fault."""
        return Cause(kind, what, caller=self.caller(None), advice=advice, use=use, suspect=suspect, is_open=True)

    def knows(self, module: str) -> bool:
        """Say whether a module certainly belongs to an installed package, and not to the user."""
        package = self.provider(module)
        return is_familiar(module) or package in (PYTHON, *self.dump.packages, *self.dump.involved)

    def may_be_installed(self, module: str) -> bool:
        """Say whether a module that an error names more likely belongs to a package than to the user."""
        if self["path"] and self["path"] != "unknown location":
            return self.knows(module) or bool(module_at(self["path"]))
        return self.knows(module) or not _USERS_MODULE.fullmatch(module.partition(".")[0])

    def package_of(self, frame: Frame | None) -> str | None:
        if frame and frame.module:
            return self.provider(frame.module)
        return None

    def calling(self, package: str | None) -> Frame | None:
        """Find the innermost frame outside a package."""
        return next((frame for frame in self.frames if not package or self.package_of(frame) != package), None)

    def caller(self, package: str | None) -> str | None:
        return self.package_of(self.calling(package))

    def who(self, package: str | None) -> str:
        """Name the caller for a sentence."""
        return self.code_of(self.calling(package))

    def code_of(self, frame: Frame | None) -> str:
        if caller := self.package_of(frame):
            return self.named(caller)
        if frame and frame.path.endswith(".py"):
            return frame.path.rpartition("/")[2]
        return "The code"

    def named_or(self, package: str | None, unknown: str) -> str:
        """Name a package as :meth:`named` does, or give the words for an unknown one."""
        if package:
            return self.named(package)
        return unknown

    def named(self, package: str) -> str:
        """Give a package's name, with its version where that is known."""
        name = "Python" if package == PYTHON else package
        return f"{name} {self.dump.settled.get(package, '')}".strip()


def working_frames(raised: PastedException | None) -> list[Frame]:
    if not raised:
        return []
    frames = reversed(raised.frames)
    working = (frame for frame in frames if frame.package not in _PLUMBING and frame.module not in _RELAYS)
    return [frame for frame in working if frame.module or not frame.path.endswith(".pyx")]


Reader = Callable[[Site], Cause | None]
Row = tuple[re.Pattern[str], Reader]


def row(regex: str, read: Reader) -> Row:
    """Pair a message with its reader. A space stands for any white space, and a quote may be of any kind or lost."""
    return re.compile(regex.replace(" ", r"\s+").replace("'", r"""['"]?""")), read
