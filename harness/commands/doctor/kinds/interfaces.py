"""Reads the errors of a caller and a provider that are out of step: a missing module, name or attribute."""

from __future__ import annotations

import dataclasses
import re

from harness.commands.doctor.kinds.cause import DOTTED, NAME, Cause, Site, Use, row
from harness.commands.doctor.kinds.owners import owner_of
from harness.stacks.pastes.names import PYTHON, REMOVED_FROM_PYTHON, REPUBLISHED, distribution_of

UNASKED_IMPORT = "unasked-import"
_BUILT_IN = re.compile(r"NoneType|str|bytes|int|float|bool|list|tuple|dict|set|function|method|type|module|Tensor")
"""An object of one of these is far more often in place of something else than short of a member."""
_IN_A_BUILD = re.compile(r"pip-build-env-|/builds-v\d+/")


def _lacking(site: Site, kind: str, use: Use, shown: str, change: str = "") -> Cause:
    """Say that a caller uses something that its provider lacks. ``change`` replaces the sentence's end."""
    if not site.may_be_installed(use.module):
        return site.unsettled(kind, f"{site.who(None)} uses {shown}, which is not there.", site.caller(None))
    package = site.provider(use.module)
    failing = next((frame for frame in site.frames if frame.function != "__getattr__"), None)
    if failing and failing.is_import and site.package_of(failing) == package and kind != "missing-attribute":
        sentence = f"{site.named(package)} does not find its own {shown}."
        advice = f"Restart Python. If that does not help, uninstall {package} and install it again."
        return Cause("broken-install", sentence, package, site.caller(package), advice, use, is_by_release=True)
    provider = site.named(package)
    if provider == package:
        provider = f"the installed {package}"
    end = change or f"{provider} does not have"
    sentence, advice = f"{site.who(package)} uses {shown}, which {end}.", ""
    if package == PYTHON:
        advice = "Take a release of the caller that supports this Python and platform, or a Python that it supports."
    return Cause(kind, sentence, package, site.caller(package), advice, use, is_by_release=package != PYTHON)


def _missing_module(site: Site) -> Cause:
    module, kind = site["module"].rstrip("."), "missing-module"
    package, use = site.provider(module), Use(module)
    if since := REMOVED_FROM_PYTHON.get(module.partition(".")[0]):
        cause = _lacking(site, kind, use, module, f"Python {since} removed")
        return dataclasses.replace(cause, install=REPUBLISHED.get(module.partition(".")[0]))
    if site.raised and any(_IN_A_BUILD.search(frame.path) for frame in site.raised.frames):
        sentence = f"A source package imports {module} as it is built, and the installer builds it in isolation."
        advice = (
            f"Install a {package} that has it first, and pass --no-build-isolation. Or take a release with a wheel."
        )
        return Cause("build-failed", sentence, package, advice=advice)
    if re.search(r"; \W?\w+\W? is not a package", site.ahead(120)):
        return _hidden(site, module.partition(".")[0])
    is_inner = "." in module and distribution_of(module) == distribution_of(module.rpartition(".")[0])
    if is_inner or (site.frames and site.package_of(site.frames[0]) == package):
        return _lacking(site, kind, use, module)
    if package == PYTHON:
        return Cause(kind, f"This Python lacks its module {module}.", PYTHON, site.caller(PYTHON), use=use)
    sentence = f"{site.who(package)} imports {module}, which is not installed for this Python, or not on its path."
    advice = "Check that the program runs with the Python that you installed into."
    if package in site.dump.packages:
        sentence = f"{site.who(package)} does not find {module}, though the text gives {site.named(package)}."
    elif site.knows(module):
        advice += f" If it does, install {package} as its own instructions say."
    else:
        advice += " A distribution's name may differ from its module's, so look it up before you install one."
    if not site.may_be_installed(module):
        return site.unsettled(kind, sentence, site.caller(package), advice)
    return Cause(kind, sentence, package, site.caller(package), advice, use, is_by_release=bool(site.caller(package)))


def _hidden(site: Site, module: str) -> Cause:
    package = site.provider(module) if site.knows(module) else None
    sentence = f"The {module} that is imported is no whole package: a file or folder of that name hides or replaces it."
    advice = f'See which it is: python -c "import {module}; print({module})".'
    return Cause("shadowed-module", sentence, package, site.caller(package), advice)


def _missing_name(site: Site) -> Cause:
    module, name = site["module"], site["name"]
    if not module and site.frames:  # Python before 3.7 names none
        module = "".join(re.findall(rf"^from\s+({DOTTED})\s+import", site.frames[0].source))
    if not module:
        sentence = f"{site.who(None)} imports {name}, which is not there."
        return site.unsettled("missing-name", sentence, site.caller(None))
    if site["path"] == "unknown location" and "." not in module:
        return _hidden(site, module)
    return _lacking(site, "missing-name", Use(module, name), f"{module}.{name}")


def _missing_attribute(site: Site) -> Cause:
    return _lacking(site, "missing-attribute", Use(site["module"], site["name"]), f"{site['module']}.{site['name']}")


def _removed_from_numpy(site: Site) -> Cause:
    use, release = Use("numpy", site["name"]), site["release"]
    cause = _lacking(site, "missing-attribute", use, f"numpy.{use.name}", f"NumPy {release} removed")
    return dataclasses.replace(cause, install=f"numpy<{release}")


def _missing_member(site: Site) -> Cause | None:
    """Read an object's missing attribute. It may be the wrong object, unless the wheels show that the name went."""
    module, _, owner = site["owner"].rpartition(".")
    if _BUILT_IN.fullmatch(owner):
        return None
    if not (module and site.knows(module)):
        module = owner_of(site, owner) or ""
    suspect = site.provider(module) if module else site.caller(None)
    sentence = f"{site.who(None)} uses {owner}.{site['name']}, which is not there."
    return site.unsettled("missing-attribute", sentence, suspect, use=Use(module, owner, site["name"]))


def _woken_by_inspect(site: Site) -> Cause | None:
    """Read the failure of a lazy module that nobody asked for: it was loaded since ``inspect`` looked at it."""
    package = site.caller(None)
    if not (package and site.raised and any(frame.path.endswith("inspect.py") for frame in site.raised.frames)):
        return None
    sentence = f"{site.named(package)} loads an optional module as soon as Python's inspect looks at it, and fails."
    return Cause(UNASKED_IMPORT, sentence, package, site.caller(package), is_by_release=True)


_QUOTED_MODULE = rf"'\s?(?P<module>{DOTTED})\s?'"
ROWS = [
    row(r"Lazy import of", _woken_by_inspect),
    row(rf"No module named {_QUOTED_MODULE}", _missing_module),
    row(
        rf"cannot import name '(?P<name>{NAME})\b'(?!\S{{0,2}} from partially)"
        rf"(?: from {_QUOTED_MODULE}(?: \((?P<path>[^()]{{1,300}})\))?)?",
        _missing_name,
    ),
    row(rf"np\.(?P<name>{NAME}) was removed in the NumPy (?P<release>\d\.\d+) release", _removed_from_numpy),
    row(rf"(?<!initialized\s)module {_QUOTED_MODULE} has no attribute '(?P<name>{NAME})", _missing_attribute),
    row(rf"No (?P<module>{DOTTED}) attribute (?P<name>{NAME})", _missing_attribute),
    row(rf"(?<![\w.])(?P<owner>{DOTTED})' object has no attribute '(?P<name>{NAME})", _missing_member),
    row(rf"type object '(?P<owner>{DOTTED})' has no attribute '(?P<name>{NAME})", _missing_member),
]
