"""Adds to the reading of an error what the wheels show: the release that changed it, and what to install."""

from __future__ import annotations

import dataclasses

from packaging.requirements import Requirement

from harness.commands.doctor.facts.history import next_wheel, releases_having, ships, supplier_of, wheel_for
from harness.commands.doctor.facts.names import definitions, has
from harness.commands.doctor.kinds.cause import Cause, Use
from harness.stacks.pastes.dump import Dump
from harness.stacks.pastes.names import FAMILIAR, PYTHON, distribution_of, installed_as

_MOST_OWNERS = 4


def with_evidence(cause: Cause, dump: Dump) -> Cause:
    """Raises :class:`Unreachable` if the index does not answer."""
    if cause.install or cause.package == PYTHON:
        return cause
    for read in (_unmet_requirement, _changed_name, _shipped_library, _forbidden_version):
        if shown := read(cause, dump):
            return shown
    return cause


def _adding(cause: Cause, fact: str, install: str | None) -> Cause:
    return dataclasses.replace(cause, sentence=f"{cause.sentence} {fact}", advice="", install=install)


def _unmet_requirement(cause: Cause, dump: Dump) -> Cause | None:
    """Hold the package's version against what the caller's wheel requires of it."""
    package, caller, versions = cause.package, cause.caller, dump.settled
    if package not in versions or caller not in versions or not (wheel := wheel_for(caller, versions[caller])):
        return None
    for needed in wheel.requirements:
        if needed.name == package and not needed.specifier.contains(versions[package], prereleases=True):
            wanted = f"{package}{needed.specifier}"
            return _adding(cause, f"{caller} requires {wanted}, and this is {versions[package]}.", wanted)
    return None


def _forbidden_version(cause: Cause, dump: Dump) -> Cause | None:
    """Look for a package of the traceback that another one there forbids, in that release or in its next.

    A project often answers a break by capping the package that caused it. That is a lead, and no proof.
    """
    if cause.is_settled:
        return None
    versions = dump.settled
    passed = [package for package in dump.involved if package in versions][:_MOST_OWNERS]
    for caller in passed:
        for wheel in filter(None, [wheel_for(caller, versions[caller]), next_wheel(caller, versions[caller])]):
            for needed in wheel.requirements:
                if needed.name in passed and not needed.specifier.contains(versions[needed.name], prereleases=True):
                    is_own = wheel is wheel_for(caller, versions[caller])
                    if is_own or _is_capped(needed, versions[needed.name]):
                        fact = f"{caller} {wheel.release.version} requires {needed.name}{needed.specifier}"
                        sentence = f"{cause.sentence} {fact}, and this is {versions[needed.name]}."
                        return dataclasses.replace(cause, sentence=sentence, suspect=needed.name)
    return None


def _is_capped(needed: Requirement, version: str) -> bool:
    caps = [part for part in needed.specifier if part.operator in ("<", "<=", "!=")]
    return any(not cap.contains(version, prereleases=True) for cap in caps)


def _changed_name(cause: Cause, dump: Dump) -> Cause | None:
    use, package = cause.use, cause.package
    if not use or cause.kind not in ("missing-module", "missing-name", "missing-attribute", "unexpected-keyword"):
        return None
    if use.module:
        package = package or installed_as(distribution_of(use.module), dump.packages)
    elif owner := _owner(use, dump):
        package, use = owner
    # A name that is guessed from a module may be a stranger's package.
    if not package or package not in (*FAMILIAR, *dump.packages, *dump.involved):
        return None
    version, name = dump.likely.get(package), use.member or use.name or use.module
    if having := releases_having(package, version, use):
        if not cause.package:
            cause = dataclasses.replace(cause, package=package, suspect=None, is_open=False, use=use)
        if not use.name and "." not in use.module and not version and not having.removed:
            return None  # the package is absent, whatever its release
        return _adding(cause, f"Its wheels show that {package} {having.describe(name)}.", f"{package}{having}")
    wheel = wheel_for(package, version)
    if version and cause.package and use.name and not use.member and wheel and has(wheel, use) and not cause.caller:
        fact = f"The wheel of {package} {wheel.release.version} has it, so this {use.module} may be other code."
        advice = f'See which it is: python -c "import {use.module}; print({use.module})".'
        return dataclasses.replace(_adding(cause, fact, None), advice=advice)
    return None


def _owner(use: Use, dump: Dump) -> tuple[str, Use] | None:
    """Find the one package of the text that defines a function or class, and the module in which it does."""
    found = []
    for package in list(dict.fromkeys([*dump.involved, *(dump.packages.keys() & FAMILIAR)]))[:_MOST_OWNERS]:
        if use.name and not use.name.startswith("_") and (wheel := wheel_for(package, dump.likely.get(package))):
            found += [(package, file) for file, _ in definitions(wheel, use.name)]
    if len(found) != 1:
        return None
    package, file = found[0]
    return package, dataclasses.replace(
        use, module=file.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
    )


def _shipped_library(cause: Cause, dump: Dump) -> Cause | None:
    package, library = cause.package, cause.library
    if not (package and library and (wheel := wheel_for(package, dump.likely.get(package)))):
        return None
    if ships(wheel, library):
        fact = f"The wheel of {package} {wheel.release.version} ships it, so this install may be incomplete."
        return _adding(cause, fact, None)
    if not (needed := supplier_of(library, wheel)):
        advice = f"The wheel of {package} {wheel.release.version} does not ship it. Find out which package does."
        return dataclasses.replace(cause, advice=cause.advice or advice)
    fact = f"It is in {needed.name}, which {package} {wheel.release.version} requires."
    if needed.name in dump.packages and needed.specifier.contains(dump.packages[needed.name], prereleases=True):
        return _adding(cause, f"{fact} That is listed, so its folder is not being searched.", None)
    if package not in dump.likely:  # the user's release may require another
        return dataclasses.replace(cause, sentence=f"{cause.sentence} {fact}")
    cause = dataclasses.replace(cause, package=needed.name, caller=package, is_by_release=True)
    return _adding(cause, fact, f"{needed.name}{needed.specifier}")
