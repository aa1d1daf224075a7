"""Writes the script that shows an error again. Of a paste, only the names of modules and functions go into it."""

from __future__ import annotations

import itertools
import keyword
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from harness.commands.doctor.explaining import Error, errors_in
from harness.commands.doctor.kinds.cause import DOTTED, UNKNOWN, Cause, working_frames
from harness.common.records.result import COMMAND, Result
from harness.common.records.signature import Failure
from harness.stacks.pastes.claims import Claim, Trust
from harness.stacks.pastes.dump import Dump
from harness.stacks.pastes.names import PYTHON, distribution_of, installed_as
from harness.stacks.pastes.tracebacks import PastedException

_PROGRAMS = ("__main__", "setup", "conftest")
"""Importing one of these runs a program."""
_MOST_MODULES = 30
_INNER_MODULES = """\
import importlib
for name in {modules!r}:
    try:
        importlib.import_module(name)
    except ModuleNotFoundError as error:  # another release may have moved it
        if not (name + ".").startswith(str(error.name) + "."):
            raise
"""
# A decorator may take a keyword that the signature lacks. Only a call can tell, and without its other
# arguments the function itself does not run.
_KEYWORD = """\
import inspect
from {module} import {name} as function
parameters = inspect.signature(function).parameters
is_taken = {keyword!r} in parameters
needs_more = any(arg.default is arg.empty and arg.kind != arg.VAR_POSITIONAL for arg in parameters.values())
if not is_taken and needs_more and all(arg.kind != arg.VAR_KEYWORD for arg in parameters.values()):
    try:
        function({keyword}=None)
    except TypeError as error:
        is_taken = "missing" in str(error)
if not is_taken:
    raise TypeError("{name}() got an unexpected keyword argument '{keyword}'")
"""


@dataclass(frozen=True)
class Fault:
    """An error, and what it takes to meet it again."""

    cause: Cause
    raised: tuple[PastedException, ...] = ()
    """The error, and those that it led to."""
    modules: tuple[str, ...] = ()
    """The installed modules that its traceback passes through, the outermost first."""
    is_at_import: bool = False
    """An installed module failed as it was imported, so that the imports alone must show it."""

    @classmethod
    def of_error(cls, error: Error, dump: Dump, imported: Iterable[str] = ()) -> Fault:
        chain = _chain_of(error, dump)
        frames = [frame for raised in reversed(chain) for frame in reversed(working_frames(raised))]
        passed = dict.fromkeys([*imported, *(frame.module for frame in frames)])
        modules = [module for module in passed if module and _may_import(module)]
        is_at_import = bool(imported) or any(frame.module and frame.function == "<module>" for frame in frames)
        return cls(error.cause, chain, tuple(modules[:_MOST_MODULES]), is_at_import)

    @classmethod
    def of_failure(cls, failure: Result, versions: Mapping[str, str], imported: Iterable[str] = ()) -> Fault:
        """Read a failure that we saw ourselves, in an environment with these versions."""
        claims = [Claim(name, version, "the environment", Trust.PRINTED) for name, version in versions.items()]
        dump = Dump.of(claims, failure.log)
        errors = [error for error in errors_in(dump) if not error.is_warning]
        return cls.of_error(next(iter(errors), Error(Cause(UNKNOWN, ""), "", 0)), dump, imported)

    @classmethod
    def of_import(cls, failure: Result, versions: Mapping[str, str]) -> Fault:
        return cls.of_failure(failure, versions, failure.case.removeprefix("import ").split(", "))

    @property
    def examples(self) -> list[Result]:
        """Its exceptions as failures, for a symptom to compare with."""
        messages = [(raised.type, raised.message) for raised in self.raised]
        if self.asks_for_name and self.cause.use and self.cause.use.is_keyword:  # as the script words it
            use = self.cause.use
            messages.append(("TypeError", f"{use.name}() got an unexpected keyword argument '{use.member}'"))
        failures = [Failure.of_parts("error", kind, message, "", "") for kind, message in messages]
        return [Result("", "", COMMAND).failing(failure) for failure in failures]

    @property
    def absent_package(self) -> str | None:
        """The distribution that is missing as a whole, if the error is that."""
        use = self.cause.use
        if self.cause.kind == "missing-module" and use and "." not in use.module:
            return self.cause.package
        return None

    def suspects(self, versions: Mapping[str, str]) -> list[str]:
        """List the package that the error names, and then those that it passes through, the innermost first."""
        passed = [installed_as(distribution_of(module), versions) for module in reversed(self.modules)]
        return list(dict.fromkeys(filter(None, [self.cause.package, self.cause.suspect, *passed])))

    @property
    def asks_for_name(self) -> bool:
        """The error arises in a call that we cannot make, so the script only asks for the name that was missed."""
        return not self.is_at_import and bool(self._name_script)

    @property
    def script(self) -> str:
        """A script that shows the error, or none if that takes the user's own."""
        if not (self.is_at_import or self.asks_for_name):
            return ""
        script = ""
        if self.modules:
            first, *others = self.modules
            inner = [module for module in others if distribution_of(module) != self.cause.package]
            inner = [module for module in inner if not any(other.startswith(f"{module}.") for other in inner)]
            script = f"import {first}\n"
            if inner:
                script += _INNER_MODULES.format(modules=inner)
        if self.asks_for_name:
            script += self._name_script
        return script

    @property
    def _name_script(self) -> str:
        """Ask the provider for the module, name or keyword that was missed."""
        use = self.cause.use
        if not (use and use.module) or not _may_import(".".join(filter(None, (use.module, use.name, use.member)))):
            return ""
        if use.is_keyword:
            return _KEYWORD.format(module=use.module, name=use.name, keyword=use.member)
        if use.member:  # it may be an instance's, or a method's
            return ""
        if use.name and self.cause.kind == "missing-attribute":
            return f"import {use.module}\n{use.module}.{use.name}\n"
        if use.name:
            return f"from {use.module} import {use.name}\n"
        return f"import {use.module}\n"


def _chain_of(error: Error, dump: Dump) -> tuple[PastedException, ...]:
    """List an error and those that it led to. The first often says most, and the last has the frames that led to it."""
    if not error.raised:
        return ()
    start = error.raised.start
    later = (raised for raised in dump.exceptions if raised.start > start)
    return error.raised, *itertools.takewhile(lambda raised: raised.link, later)


def _may_import(dotted: str) -> bool:
    is_plain = not any(part in _PROGRAMS or keyword.iskeyword(part) for part in dotted.split("."))
    return bool(re.fullmatch(DOTTED, dotted)) and is_plain and distribution_of(dotted) != PYTHON
