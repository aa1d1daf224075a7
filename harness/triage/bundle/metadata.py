"""What a bundle says about itself: its manifest, its lock and the text of a bug report."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Collection
from pathlib import Path

import jinja2

from harness.common.records.result import Result
from harness.common.records.stack import Environment
from harness.common.system.hardware import this_machine
from harness.common.system.survey import survey
from harness.report.markdown_text import code_block, escaped
from harness.stacks.prepare import staged_suite
from harness.stacks.stack import Stack
from harness.triage.bundle.contents import Contents
from harness.triage.bundle.scrubbing import scrub
from harness.triage.replay.archive import LOCK, MANIFEST, PIN, REPORT, Manifest

_ALWAYS_LOCKED = ("torch", "k2", "numba", "numpy")
_LOG_LINES = 40


def write_papers(contents: Contents, stack: Stack, failure: Result, removed: Collection[str]) -> Manifest:
    assert failure.signature
    found = survey(stack.python, staged_suite(), stack.variables).environment
    machine = this_machine().to_json()
    manifest = Manifest(
        signature=dataclasses.replace(failure.signature, message=scrub(failure.signature.message)),
        reason=scrub(failure.reason or ""),
        target=failure.target,
        lock=_lock(stack, found, contents.imports),
        environment={"versions": found.versions, "packages": found.packages, "machine": machine},
        removed=["paths", "host names", *removed],
        injected=contents.inject and Path(contents.inject).name,
    )
    (contents.folder / MANIFEST).write_text(json.dumps(manifest.to_json(), indent=1) + "\n", "utf-8")
    (contents.folder / LOCK).write_text("".join(f"{line}\n" for line in manifest.lock), "utf-8")
    (contents.folder / REPORT).write_text(_report(contents, manifest, failure.log), "utf-8")
    return manifest


def _lock(stack: Stack, found: Environment, imports: Collection[str]) -> list[str]:
    """An existing interpreter has no lock, and holds much that the script never imports."""
    wanted = {*_ALWAYS_LOCKED, *(name.lower().replace("_", "-") for name in imports)}
    names = [pin.name for pin in stack.pins] or sorted(wanted)
    lines = [f"{name}=={found.packages[name]}" for name in names if name in found.packages]
    return list(filter(PIN.fullmatch, lines))


def _report(contents: Contents, manifest: Manifest, log: str) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("harness.triage.bundle"),
        finalize=escaped,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters["code_block"] = lambda text: code_block(text, len(text))
    machine = manifest.environment["machine"]
    gpus = ", ".join(f"{gpu['name']} (compute capability {gpu['capability']})" for gpu in machine["gpus"])
    hardware = {"system": machine["system"], "CPU": machine["cpu"], "GPU": gpus or "none", "driver": machine["driver"]}
    files = sorted(
        path.relative_to(contents.folder).as_posix() for path in contents.folder.rglob("*") if path.is_file()
    )
    return templates.get_template(f"{REPORT}.j2").render(
        title=manifest.reason[:200],
        manifest=manifest,
        what=contents.what,
        target=contents.target.label,
        log="\n".join(scrub(log).strip().split("\n")[-_LOG_LINES:]),
        facts={**manifest.environment["versions"], **hardware},
        files=files,
    )
