"""``harness bundle``."""

from __future__ import annotations

import re
from collections.abc import Sequence
from json import dumps
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from harness.cli.options import Inject, Json, Many, MatrixFile, OneTarget, With, Yes
from harness.common.errors import BadInput, NotRun

_REMOVABLE = ("transcripts", "speakers", "audio")
_ATTACHMENT_BYTES = 25 * 10**6


def bundle(
    file: Annotated[Path, Argument(metavar="FILE", help="A capture, a lattice, a batch, or tensors.")],
    command: Annotated[Many, Argument(metavar="[-- python SCRIPT [ARG]...]", help="It fails on FILE, as {}.")] = None,
    out: Annotated[Path, Option("-o", "--out", metavar="OUT", help="The archive to write.")] = Path("bundle.zip"),
    stack: Annotated[str, Option("--stack", metavar="STACK", help="Where it fails.")] = "current",
    matrix: MatrixFile = None,
    with_: With = None,
    target: OneTarget = None,
    case: Annotated[str | None, Option(metavar="ID", help="The case, or its stage, that fails on FILE.")] = None,
    remove: Annotated[Many, Option(metavar="WHAT", help="transcripts, speakers or audio. Repeatable.")] = None,
    anonymize: Annotated[bool, Option("--anonymize", help="Remove all three.")] = False,
    timeout: Annotated[float, Option(min=0.1, max=1e6, metavar="S", help="Seconds after which a run is a hang.")] = 300,
    yes: Yes = False,
    inject: Inject = None,
    json: Json = False,
) -> None:
    """Write an archive that shows a failure without the harness, with the text of a bug report.

    A capture brings its own call. For any other file, name your script, or else the first case that
    fails on it is narrowed to one call. Paths and host names are removed, and the archive is written
    only if it then still fails in the same way. Exits 0 if so, 1 if not, 2 on bad usage, and 125 if
    the stack could not be tested.

    \b
    Examples:
      harness bundle captures/compute_loss-1a2b3c4d.pt --anonymize
      harness bundle small.pt -o top-sort.zip --stack torch1.13-k2 -- python decode.py {}
    """
    from harness.cli.display import StackProgress, progress_bars
    from harness.cli.file_steps import check_output
    from harness.common.errors import FAILED, UNTESTED
    from harness.common.formats.document import read_document
    from harness.runner.request import RunRequest
    from harness.runner.selection import choose_stacks
    from harness.runner.validation import check_fault, one_target
    from harness.stacks.prepare import prepare
    from harness.triage.bundle.builder import BundleBuilder, NoBundle
    from harness.triage.replay.calls import Call
    from harness.triage.replay.consent import require_consent

    removed = _REMOVABLE if anonymize else _removed(remove or [])
    script = _script(command or [], case, inject)
    check_fault(inject)
    call = Call.read(file) if read_document(file).kind == "capture" else None
    check_output(out, file)
    if call and (script or case):
        raise BadInput(f"{file} brings its own call, so it takes neither a script nor --case")
    if call:
        require_consent(f"unpickle {file} and call {call.function}", yes=yes)
    target = one_target(target)
    stages = (_stage_of(case),) if case else ()
    request = RunRequest(out.parent, (target,) if target else (), case_ids=stages, timeout=timeout, inject=inject)
    (chosen,) = choose_stacks([stack], matrix, with_ or [])
    try:
        with progress_bars() as bars:
            say = StackProgress(bars, chosen.source.name).say
            manifest = BundleBuilder(prepare(chosen.source, say), request, removed, say).make(file, script, call, out)
    except (NoBundle, NotRun) as reason:
        _show([f"No bundle was written: {reason}"], {"bundle": None, "reason": str(reason)}, as_json=json)
        raise typer.Exit(FAILED if isinstance(reason, NoBundle) else UNTESTED) from None
    _show(*_summary(out, manifest), as_json=json)


def _removed(names: Sequence[str]) -> tuple[str, ...]:
    chosen = {part.strip() for name in names for part in name.split(",")}
    for unknown in chosen - set(_REMOVABLE):
        raise BadInput(f"--remove {unknown!r}: choose from {', '.join(_REMOVABLE)}")
    return tuple(name for name in _REMOVABLE if name in chosen)


def _script(command: Sequence[str], case: str | None, inject: str | None) -> tuple[str, ...]:
    from harness.runner.trial import takes_file

    if not command:
        return ()
    words = command[1:] if command[0] in ("python", "python3") else command
    if not words or not words[0].endswith(".py") or not Path(words[0]).is_file():
        raise BadInput("a bundle can carry only `python SCRIPT.py [ARG]...`, with a script that exists")
    if not takes_file(words[1:]):
        raise BadInput("put {} where the script takes FILE")
    if case or inject:
        raise BadInput("a script replaces the cases, so --case and --inject do not go with it")
    return ("python", *words)


def _stage_of(case: str) -> str:
    """An id, such as ``test_saved.py::test_lattice[k2-top-sort-FOLDER/FILE]``, also names where the file once was."""
    found = re.fullmatch(r"(?:.*\[)?([a-z0-9-]+?)(?:-replayed-\w+/.*|-\w+/.*)?\]?", case)
    if not found:
        raise BadInput(f"--case {case!r}: expected a stage, such as k2-top-sort, or a case's id")
    return found[1]


def _summary(out: Path, manifest: Any) -> tuple[list[str], dict[str, Any]]:
    from harness.triage.replay.archive import read_manifest

    size, files = out.stat().st_size, read_manifest(out)[1]
    lines = [f"Wrote {out}, {size:,} bytes: {', '.join(files)}", f"By itself it fails with {manifest.reason}"]
    lines += [f"A fault was injected on purpose: {manifest.injected}"] if manifest.injected else []
    lines += [f"Removed: {', '.join(manifest.removed)}. Look through it before you send it; REPORT.md is the report."]
    lines += ["It is too large to attach on GitHub: try `harness reduce` first."] if size > _ATTACHMENT_BYTES else []
    facts = {key: value for key, value in manifest.to_json().items() if key not in ("harness_bundle", "environment")}
    return lines, {"bundle": str(out), "bytes": size, "files": files, **facts}


def _show(lines: list[str], facts: dict[str, Any], *, as_json: bool) -> None:
    from harness.cli.display import console
    from harness.report.terminal_text import text

    console(stderr=as_json).print(text("\n".join(lines)), soft_wrap=True)
    if as_json:
        print(dumps({"format": 1, **facts}))
