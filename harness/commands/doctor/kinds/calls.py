"""Reads the errors of a call that a release does not take: by a keyword, or by the number of arguments."""

from __future__ import annotations

import re

from harness.commands.doctor.kinds.cause import DOTTED, NAME, Cause, Site, Use, row
from harness.commands.doctor.kinds.owners import first_known, owner_of, usual_owner

_PASSES_ON = re.compile(r"\b(?:f|\w*fn|\w*func(?:tion)?|wrapped|forward_call|module|init)\(.{0,20}args")


def _refused_call(site: Site) -> Cause:
    *qualifier, function = site["function"].split(".")
    callee = [function, *qualifier][-1]
    calling = next((frame for frame in site.frames if not _PASSES_ON.search(frame.source)), None)
    source = calling.source if calling else ""
    is_constructor = function.strip("_") in ("init", "new")
    if is_constructor and not qualifier and (called := re.search(r"\b([A-Z]\w+)\(", source)):
        callee = called[1]
    module = owner_of(site, callee) or usual_owner(site["function"]) or _wrapping_module(site, function, callee)
    keyword = site["keyword"] or None
    given_to = re.search(rf"(?<![\w.])({DOTTED})\.({NAME})\([^()]*\b{keyword}=", source)
    if not module and given_to and (module := first_known(site, [given_to[1]])):
        callee = function = given_to[2]  # it passed the keyword on to the function that the message names
    kind, given, use = "changed-arguments", "arguments", None
    if keyword:
        kind, given = "unexpected-keyword", f"the keyword {keyword}"
        # A method's keywords cannot be asked of its class.
        use = Use(module or "", callee, keyword, is_keyword=callee == function or is_constructor)
    call = f"{callee if is_constructor else site['function']}() with {given}"
    if not module:
        sentence = f"{site.code_of(calling)} calls {call} that it does not take."
        caller = site.package_of(calling)
        return Cause(kind, sentence, caller=caller, use=use, suspect=caller, is_open=True)
    package = site.provider(module)
    sentence = f"{site.who(package)} calls {call} that {site.named(package)} does not take."
    return Cause(kind, sentence, package, site.caller(package), use=use, is_by_release=True)


def _wrapping_module(site: Site, function: str, callee: str) -> str | None:
    """Find the package whose decorator passed the call on, since a package decorates its own functions."""
    wrappers: list[str] = []
    for frame in site.frames:
        if not _PASSES_ON.search(frame.source):
            if wrappers and re.search(rf"\b({function}|{callee})\(", frame.source):
                return wrappers[0]
            return None
        if frame.module and frame.package not in ("hydra-core", "typeguard", "torch"):
            wrappers.append(frame.module.partition(".")[0])
    return None


ROWS = [
    row(
        rf"(?<![\w.])(?P<function>{DOTTED})\(\) (?:got an unexpected keyword argument '(?P<keyword>{NAME})"
        r"|takes (?:from )?\d+ (?:to \d+ )?positional|missing \d+ required|got multiple values for)",
        _refused_call,
    ),
    row(rf"'(?P<keyword>{NAME})' is an invalid keyword argument for (?P<function>{DOTTED})\(\)", _refused_call),
]
