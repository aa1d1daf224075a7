"""Observes what users can rely on, as sets of strings, so that a loss is a set difference."""

import json
import re
import sys
from pathlib import Path

import typer

from harness.cli import app
from tests.support import ROOT, call, harness

# The keys of these objects are data, such as package names.
_TABLES = {"versions", "packages", "loaded_from", "dates", "untestable", "ops"}
_PYTEST = (sys.executable, "-m", "pytest", ROOT / "cases", "-p", "no:cacheprovider")


def json_keys(value, prefix=""):
    """List the path of every key, such as ``stacks[].results[].status``."""
    if isinstance(value, list):
        return {path for item in value for path in json_keys(item, f"{prefix}[]")}
    paths = set()
    if isinstance(value, dict):
        for key, item in value.items():
            path = f"{prefix}.{key}".lstrip(".")
            paths.add(path)
            if key == "differences" and isinstance(item, dict):  # by the name of the stack
                paths |= json_keys(list(item.values()), path)
            elif key not in _TABLES:
                paths |= json_keys(item, path)
    return paths


def _flags(text):
    """List the flags that begin the lines of a help text, and each choice as ``--flag=choice``."""
    found = set()
    for entry in re.findall(r"^  (-\S+(?: \S+)*)", text, re.M):
        flags = re.findall(r"(?:^|[,/] )(--?[a-zA-Z][\w-]*)", entry)
        found.update(flags)
        for choices in re.findall(r"[<\[{](\w[\w-]*(?:[|,][\w-]+)+)[>\]}]", entry):
            found.update(f"{flags[-1]}={choice}" for choice in re.split("[|,]", choices))
    return found


def help_of(command):
    """Return the flags, hidden ones too, and the subcommands of a command such as ``harness stacks list``."""
    outcome = harness(*command.split()[1:], "--help")
    assert outcome.code == 0
    found = typer.main.get_command(app)
    for word in command.split()[1:]:
        found = found.commands[word]
    hidden = {flag for option in found.params if getattr(option, "hidden", False) for flag in option.opts}
    return _flags(outcome.out.partition("\nOptions:")[2]) | hidden, set(getattr(found, "commands", ()))


def pytest_flags():
    """List the flags that ``pytest cases`` has and plain pytest lacks."""
    return _flags(call(*_PYTEST, "--help").out) - _flags(call(sys.executable, "-m", "pytest", "--help").out)


def case_ids():
    """List pytest's id of every case on every target of a machine with no GPU."""
    outcome = call(*_PYTEST, "--collect-only", "-q", "--depth=deep", env={"CUDA_VISIBLE_DEVICES": ""})
    assert outcome.code == 0
    return {line for line in outcome.out.splitlines() if "::" in line}


def nox_sessions():
    """List the sessions, and each of their tags as ``session -t tag``."""
    names = set()
    listing = call(sys.executable, "-m", "nox", "-f", ROOT / "noxfile.py", "--list", "--json", "-k", "not nothing")
    for session in listing.json:
        names.add(session["session"])
        names.update(f"{session['session']} -t {tag}" for tag in session["tags"])
    return names


def signatures(python, names):
    """Describe the parameters of each dotted name, as a given Python imports it from this checkout."""
    outcome = call(python, Path(__file__).with_name("print_signatures.py"), *names, env={"PYTHONPATH": str(ROOT)})
    assert outcome.code == 0, outcome.err
    return json.loads(outcome.out)
