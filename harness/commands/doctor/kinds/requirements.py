"""Reads the errors in which pip, uv or a package itself says which version it needs."""

from __future__ import annotations

import collections
import contextlib
import re

from packaging.specifiers import SpecifierSet

from harness.commands.doctor.kinds.cause import Cause, Site, row
from harness.common.output import listed
from harness.common.packages import canonical, numbers
from harness.stacks.pastes.names import FAMILIAR, PYTHON, usual_name

CONFLICT, UNMET, UNRESOLVABLE = "conflict", "unmet-requirement", "unresolvable"
_PACKAGE = r"[A-Za-z0-9][\w.-]{0,60}"
_EXTRAS = r"(?:\[[\w,-]{1,80}\])?"
_RANGE = r"(?:[<>=!~]=?=?\s?\d[\w.+*]{0,40},?){1,6}"
_SPECIFIER = rf"(?P<package>{_PACKAGE}?){_EXTRAS}\s?(?P<range>{_RANGE})"


def _unmet(site: Site, package: str, wanted: str, caller: str | None, kind: str = UNMET) -> Cause:
    has = site["has"].rstrip(".") or site.dump.settled.get(package)
    if site["version"]:
        user = f"{caller} {site['version']}"
    else:
        user = site.named_or(caller, "The code")
    sentence = f"{user} needs {package}{wanted.rstrip(',.')}"
    if has:
        sentence += f", and this is {has}"
    install = None
    with contextlib.suppress(ValueError):
        if package != PYTHON:
            install = f"{package}{SpecifierSet(wanted.rstrip(',.'))}"
    return Cause(kind, f"{sentence}.", package, caller, is_by_release=kind == UNMET, install=install)


def _conflict(site: Site) -> Cause:
    return _unmet(site, canonical(site["package"]), site["range"], canonical(site["caller"]), CONFLICT)


def _checked(site: Site) -> Cause:
    package = usual_name(site["package"])
    caller = site.caller(package)
    if named := re.search(rf"\), \{{'({_PACKAGE})'", site.ahead(80)):  # pkg_resources checks on another's behalf
        caller = usual_name(named[1])
    if caller == "setuptools":
        caller = None
    return _unmet(site, package, site["range"], caller)


def _demanded(site: Site) -> Cause | None:
    """Read a package's own check of a version, in an exception's message."""
    package = usual_name(site["package"])
    if package not in (*FAMILIAR, PYTHON) or not (site.raised or site["caller"]):
        return None
    if site["range"]:
        bound = site["range"]
    elif site["less"]:
        major, minor = numbers(site["bound"])
        bound = f"<{major}.{minor + 1}"
    else:
        bound = f">={site['bound']}"
    return _unmet(site, package, bound, canonical(site["caller"]) or site.caller(package))


def _too_old(site: Site) -> Cause | None:
    package = usual_name(site["package"].rstrip("."))
    if package not in FAMILIAR or not site.raised:
        return None
    sentence = f"The message says that {site.named(package)} may be too old for this."
    return Cause(UNMET, sentence, package, site.caller(package), f"Upgrade {package}.")


def _optional(site: Site) -> Cause | None:
    package = usual_name(site["package"].rstrip("."))
    if package not in FAMILIAR or not site.raised:
        return None
    sentence = f"{site.who(package)} needs {package} for this, and finds none that it can use."
    advice = f"Install a release of {package} that fits the other packages."
    return Cause("missing-module", sentence, package, site.caller(package), advice)


def _impossible(site: Site) -> Cause | None:
    """Read pip's or uv's list of requirements that cannot all hold."""
    text = re.split(r"To\s+fix\s+this|hint:|\n\n\n", site.ahead(2000))[0]
    text = re.sub(r"(?s)we\s+can\s+conclude.*?(?:\.\s|$)", "", text)
    demands = re.findall(
        rf"(?:(The\s+user|you|your\s+project)|({_PACKAGE}){_EXTRAS}(?:\s+\d\S*|[=<>]\S+)?)\s+"
        rf"(?:requested|requires?|depends?\s+on)\s+"
        rf"(?:\(constraint\)\s+)?({_PACKAGE}){_EXTRAS}((?:{_RANGE})?(?:\s+and\s+[<>!]\S+)*)",
        text,
    )
    if not demands:
        return None
    package = collections.Counter(canonical(demand[2]) for demand in demands).most_common(1)[0][0]
    own = [
        (canonical(name), range_.rstrip(",.")) for _, name, needed, range_ in demands if canonical(needed) == package
    ]
    wishes = listed((f"{name or 'the request'} needs {' '.join(range_.split()) or 'any'}" for name, range_ in own), 6)
    advice = f"Loosen or drop one of the pins on {package}, or take other releases of the packages that need it."
    caller = next((name for name, _ in own if name), None)
    if len({name for name, _ in own}) == 1 or _can_all_hold([range_ for _, range_ in own]):
        sentence = f"The installer finds no {package} that it can use, though these need not conflict: {wishes}."
        advice = f"Check whether {package} has files for this Python and platform."
        return _refused_by_pip(site, package) or Cause(UNRESOLVABLE, sentence, package, caller, advice)
    return Cause(UNRESOLVABLE, f"No release of {package} can be installed: {wishes}.", package, caller, advice)


def _refused_by_pip(site: Site, package: str) -> Cause | None:
    """Take pip's own word that it has passed over releases which an older pip would install."""
    if not (advised := re.search(r"[Pp]lease\s+use\s+(pip<[\d.]*\d)", site.behind(6000))):
        return None
    sentence = f"pip refuses the metadata of the releases of {package} that would do, and says to use {advised[1]}."
    return Cause(UNRESOLVABLE, sentence, "pip", package, install=advised[1])


def _can_all_hold(ranges: list[str]) -> bool:
    """Say whether some version is in every range. It is enough to try 0, each bound, and just above it."""
    text = ",".join(filter(None, re.split(r"\s+and\s+|,", ",".join(ranges))))
    bounds = re.findall(r"\d+(?:\.\d+)*", text)
    with contextlib.suppress(ValueError):
        return any(version in SpecifierSet(text) for version in ("0", *bounds, *(f"{bound}.0.0.1" for bound in bounds)))
    return False


def _no_extra(site: Site) -> Cause:
    package = canonical(site["package"])
    sentence = f"{package} {site['version']} has no extra called {site['extra']}, so nothing was installed for it."
    return Cause(CONFLICT, sentence, package, advice="Check its spelling, and which release of the package has it.")


def _not_matched(site: Site) -> Cause:
    """Read the one line in which pipenv or Poetry gives up."""
    package = canonical(site["package"])
    sentence = f"The installer finds no {package} that meets every requirement on it."
    return Cause(UNRESOLVABLE, sentence, package, advice="The rest of its message names the packages that need it.")


def _not_offered(site: Site) -> Cause:
    package = canonical(site["package"])
    if re.search(r"Retrying \(Retry|Could not fetch URL", site.behind(3000)):
        return Cause(
            UNRESOLVABLE, f"pip could not reach an index as it looked for {package}.", advice="Check the network."
        )
    sentence = f"The index has no {package}{site['range']} for this Python and platform."
    advice = "Check which Pythons and platforms it has files for, and whether it needs an index of its own."
    return _refused_by_pip(site, package) or Cause(UNRESOLVABLE, sentence, package, advice=advice)


def _not_built(site: Site) -> Cause | None:
    """Read a failed build. Where pip does not name the package, it is the last one that pip took up."""
    taken_up = re.findall(rf"(?:Collecting|Building\s+wheel\s+for)\s+(?!git\+)({_PACKAGE})", site.behind(1500))
    taken_up = taken_up or re.findall(r"([\w.-]+?)-\d[\w.]*\.(?:tar\.gz|zip)", site.behind(1500))
    if not (package := canonical(site["package"] or "".join(taken_up[-1:]))):
        return None
    sentence = f"{package} had to be built from source, and its build failed."
    advice = (
        "Take a release, or a Python, for which it has a wheel. Otherwise the build's first error says what is missing."
    )
    return Cause("build-failed", sentence, package, advice=advice)


CONFLICT_ROW = row(
    rf"(?<![\w.-])(?P<caller>{_PACKAGE}) (?P<version>\d[\w.+]{{0,60}}) (?:requires|has requirement) {_SPECIFIER}"
    r"(?:;[^,]{1,200},)? but you(?:.ll)? have \S+ (?P<has>\d[\w.+]{0,60})",
    _conflict,
)
_AT_LEAST = r"(?:to )?(?:at least )?(?:version |v)?(?:>=\s?)?(?P<bound>\d+\.\d+(?:\.\d+)?)"
ROWS = [
    CONFLICT_ROW,
    row(rf"(?<![\w.-]){_SPECIFIER} is required for a normal functioning[^=]{{0,80}}==(?P<has>[\w.+]+)", _checked),
    row(rf"\(\S+ (?P<has>\d\S*) \([^()]{{0,300}}\), Requirement\.parse\('{_SPECIFIER}", _checked),
    row(r"(?P<caller>Numba) needs (?P<package>NumPy) (?P<bound>\d\.\d+) or (?:(?P<less>less)|greater)", _demanded),
    row(rf"requires at least version (?P<bound>[\d.]+\d) of (?P<package>{_PACKAGE})", _demanded),
    row(rf"(?:[Rr]equires?|needs?) (?:the latest version of )?{_SPECIFIER}", _demanded),
    row(rf"(?:[Rr]equires?|[Uu]pgrade|[Uu]pdate) (?P<package>{_PACKAGE}) {_AT_LEAST}", _demanded),
    row(rf"(?<![\w.-])(?P<package>{_PACKAGE}) version >= (?P<bound>[\d.]+\d) required", _demanded),
    row(rf"[Pp]lease (?:update|upgrade) (?:your )?(?P<package>{_PACKAGE})", _too_old),
    row(rf"version of (?P<package>{_PACKAGE}) is (?:out of date|too old)", _too_old),
    row(rf"Your (?P<package>{_PACKAGE}) installation may be too old", _too_old),
    row(rf"(?<![\w.-])(?P<package>{_PACKAGE}) is required for", _optional),
    row(rf"(?:[Pp]lease install|requires the|No package metadata was found for) '(?P<package>{_PACKAGE})", _optional),
    row(
        rf"(?<![\w.-])(?P<package>{_PACKAGE}) (?P<version>\d[\w.]*) does not provide the extra '(?P<extra>[\w-]+)",
        _no_extra,
    ),
    row(rf"Could not find a version that matches (?P<package>{_PACKAGE})", _not_matched),
    row(
        rf"depends on (?P<package>{_PACKAGE}) \([^()]{{1,80}}\)"
        rf" and \S+ (?:\([^()]{{1,80}}\) )?depends on (?P=package) \(",
        _not_matched,
    ),
    row(r"The conflict is caused by|No solution found when resolving|Because \S+ depends on", _impossible),
    row(
        rf"(?:No matching distribution found for|satisfies the requirement) (?P<package>{_PACKAGE}){_EXTRAS}"
        rf"(?P<range>{_RANGE})?",
        _not_offered,
    ),
    row(
        rf"(?:Failed building wheel for|Could not build wheels for|Failed to build|Failed to fetch wheel:) "
        rf"(?!installable)(?P<package>{_PACKAGE})",
        _not_built,
    ),
    row(r"error: subprocess-exited-with-error|Command errored out with exit status", _not_built),
]
