"""Reads a file or a paste into a description of an environment."""

from __future__ import annotations

import itertools
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness.common.errors import BadInput
from harness.common.formats.text import read_text
from harness.common.packages import SPEECH_PACKAGES, numbers
from harness.stacks.pastes.claims import VERSION, Claim, Trust
from harness.stacks.pastes.dump import Dump
from harness.stacks.pastes.names import usual_name
from harness.stacks.pastes.paste import MAX_BYTES, Paste
from harness.stacks.pastes.patterns import PATTERNS
from harness.stacks.pastes.requested_versions import is_said_to_work, requested_pins

_BINARY = ("PK\3\4", "\x1f", "\x7fELF", "\u20ac\2")  # ZIP, gzip, a program, and a pickle read as Windows-1252
_IN_PROSE, _MOST_BARE = ("a sentence", "pip freeze"), 2000
OWN_RESULTS = "the harness's results"
_LONG_LOG = "The text is long, so only its two ends were read, and what is near its errors and its lists of versions."


def read_dump(path: Path) -> Dump:
    """Read a file, or standard input for ``-``."""
    return dump_of(read_text(path, MAX_BYTES), path)


def dump_of(text: str, path: Path) -> Dump:
    """Read the text of a file."""
    if text.startswith(_BINARY):
        raise BadInput(f"{path} is not text; `harness inspect` reads lattices and batches")
    if own := _own_results(text, path):
        return own
    paste = Paste.of(text)
    requested = list(requested_pins(paste.text))
    claims = list(_claims(paste, requested))
    remarks = list(_passed_over(paste, requested, claims))
    if not paste.is_whole:
        remarks.insert(0, _LONG_LOG)
    return Dump.of(claims, paste.text, remarks)


def _passed_over(paste: Paste, requested: list[re.Match[str]], claims: list[Claim]) -> Iterator[str]:
    """Explain why a package that can be seen in the paste is still unknown."""
    first = {usual_name(pin[1]): pin for pin in reversed(requested)}
    stated = {claim.name for claim in claims}
    for name in SPEECH_PACKAGES:
        if name in first and name not in stated:
            line = paste.line_at(first[name].start())
            yield f"{name} on line {line} is asked for, removed or commented out, and is not taken as installed."


def _claims(paste: Paste, requested: list[re.Match[str]]) -> Iterator[Claim]:
    text, is_read, mentions = paste.text, bytearray(len(paste.text)), {}
    for pin in requested:
        is_read[pin.start() : pin.end()] = b"\1" * len(pin[0])
    for pattern in PATTERNS:
        for found in pattern.regex.finditer(text):
            start, end = found.span()
            if 1 in is_read[start:end]:
                continue
            is_read[start:end] = b"\1" * (end - start)
            pairs, trust = list(pattern.read(found)), pattern.trust
            if pattern.source in _IN_PROSE and len(pairs) == 1 and is_said_to_work(text, start, end):
                trust = Trust.WORKED
            for name, value in pairs:
                if name != "python" or value.startswith(("2.7", "3")):  # or else a typo, or another package's
                    mentions[end] = Claim(name, " ".join(value.split()), pattern.source, trust, paste.line_at(start))
                    yield mentions[end]
    # As in "4.51.3 was fine", which is about the package that was named last.
    for bare in itertools.islice(re.finditer(rf"(?<![\w./+-])v?({VERSION})(?![\w/])", text), _MOST_BARE):
        if not is_read[bare.start()] and is_said_to_work(text, *bare.span()):
            last = next(filter(None, map(mentions.get, range(bare.start(), bare.start() - 200, -1))), None)
            if last and last.source in _IN_PROSE and _is_near(last.value, bare[1]):
                yield Claim(last.name, bare[1], "a sentence", Trust.WORKED, paste.line_at(bare.start()))


def _is_near(version: str, other: str) -> bool:
    return bool(numbers(version)) and abs(numbers(version)[0] - numbers(other)[0]) <= 1


def _own_results(text: str, path: Path) -> Dump | None:
    """Read a file of ``results/``, or a ``report.json`` of one stack. Return None for any other text."""
    try:
        if text.startswith('{"type": "run"'):
            lines = re.findall(r'^\{"type": "(?:run|environment|result)".*\}$', text, re.M)
            records = [json.loads(line) for line in lines]
            stacks = [{**records[0], **records[1], "results": records[2:]}]
        elif re.match(r'\s*\{\s*"format": \d+,\s*"stacks"', text):
            stacks = json.loads(text)["stacks"]
        else:
            return None
        if len(stacks) != 1:
            raise BadInput(f"{path} holds {len(stacks)} stacks; pass one file of the results folder beside it")
        return _of_stack(stacks[0])
    except (AttributeError, LookupError, TypeError, ValueError):
        raise BadInput(f"{path} looks like the harness's results, but holds no environment") from None


def _of_stack(stack: dict[str, Any]) -> Dump:
    machine = stack["machine"]
    gpu: dict[str, str] = next(iter(machine.get("gpus", ())), {})
    hardware = {"gpu": gpu.get("name"), "capability": gpu.get("capability"), "driver": machine.get("driver")}
    stated = [*stack["packages"].items(), *stack["versions"].items(), *hardware.items()]
    failures = (f"{result['reason']}\n{result.get('log', '')}" for result in stack["results"] if "signature" in result)
    claims = [Claim(name, str(value), OWN_RESULTS, Trust.PRINTED) for name, value in stated if value]
    return Dump.of(claims, "\n".join(failures))
