"""Reads and writes HTK's Standard Lattice Format, in which each line is fields of ``name=value``."""

from __future__ import annotations

import math
import re
from typing import Mapping

import numpy as np

from harness.common.errors import BadInput
from harness.common.formats.lattice import FINAL_LABEL, Fsa, Lattice, validate
from harness.common.formats.lattice_text.fields import Lines, TextOptions, numbered, scaled_sum, spelled, written
from harness.common.formats.lattice_text.members import with_one_final_state
from harness.common.formats.saved_lattice import SavedLattice

SIZES = re.compile(r"(?<!\S)(?:N|NODES)=\d+\s+(?:L|LINKS)=\d|(?<!\S)(?:L|LINKS)=\d+\s+(?:N|NODES)=\d")
_FIELD = re.compile(r'(\w+)=(?:"((?:\\.|[^"\\])*)"|(\S*))')
_ESCAPE = re.compile(rb"\\(?:([0-3][0-7]{2})|(.))")
_SHORT_NAMES = {"UTTERANCE": "U", "SUBLAT": "S", "NODES": "N", "LINKS": "L", "START": "S", "END": "E", "WORD": "W"}
_SHORT_NAMES.update(acoustic="a", language="l")
_NO_WORD, _EPSILON = "!NULL", "<eps>"


def read(text: str, options: TextOptions) -> SavedLattice:
    """Read a lattice. A link scores ``acscale * a + lmscale * l``, plus ``wdpenalty`` if it has a word."""
    lines = Lines.of(text)
    records = [_fields(lines.line(row)) for row in range(len(lines))]
    lines.require(list(map(bool, records)), "expected fields of HTK, such as J=0 S=0 E=1")
    is_link = np.array(["J" in record for record in records], bool)
    link_lines, links = lines[is_link], [record for record in records if "J" in record]
    nodes = {record["I"]: record for record in records if "I" in record}
    header = {name: value for record in records if not record.keys() & {"I", "J"} for name, value in record.items()}
    if "S" in header:
        raise BadInput("an HTK lattice with sub-lattices, which are not read; expand them with `HLRescore -w`")
    if not links or len(links) != _number(header, "L", 0):
        raise BadInput(f"it promises {header.get('L', 0)} links and has {len(links)}; is it cut short, or several?")

    src, dst = (link_lines.integers([link.get(end, "") for link in links], "a node number", 0) for end in "SE")
    words = [link.get("W") or nodes.get(link["E"], {}).get("W", _NO_WORD) for link in links]
    labels, table = numbered([_EPSILON if word == _NO_WORD else word for word in words])
    acoustic, language = (_logs(link_lines, links, name, _number(header, "base", math.e)) for name in "al")
    acoustic *= _number(header, "acscale", 1)
    graph = _number(header, "lmscale", 1) * language + _number(header, "wdpenalty", 0) * (labels != 0)
    start, end = _only(header, "start", np.setdiff1d(src, dst)), _only(header, "end", np.setdiff1d(dst, src))

    graph, acoustic = np.append(graph, 0), np.append(acoustic, 0)
    scores = scaled_sum(graph, acoustic, options)
    costs = {"graph_costs": 0 - graph, "acoustic_costs": 0 - acoustic}
    rows = Fsa(0, np.append(src, end), np.append(dst, -1), np.append(labels, np.int32(FINAL_LABEL)), scores, costs)
    fsa = with_one_final_state(rows, np.argsort(rows.src != start, kind="stable"))
    validate(fsa, 0)
    keys = [header["U"]] if "U" in header else []
    return SavedLattice(Lattice([fsa]), is_vector=False, symbols={"labels": table}, keys=keys)


def _fields(line: str) -> dict[str, str]:
    found = _FIELD.findall(line)
    return {_SHORT_NAMES.get(name, name): _unescaped(quoted or bare) for name, quoted, bare in found}


def _unescaped(text: str) -> str:
    """Take the backslashes out. HTK writes each byte that is not ASCII as three octal digits."""
    if "\\" not in text:
        return text
    data = _ESCAPE.sub(lambda found: found[2] or bytes([int(found[1], 8)]), text.encode())
    try:
        return data.decode()
    except UnicodeDecodeError:  # the escapes still tell one word from another
        return text


def _number(header: Mapping[str, str], name: str, default: float) -> float:
    try:
        return float(header.get(name, default))
    except ValueError:
        raise BadInput(f"{name}={header[name][:20]} is not a number") from None


def _logs(lines: Lines, links: list[dict[str, str]], name: str, base: float) -> np.ndarray:
    """Read one score of each link as a natural logarithm. A base of 0 means that they are probabilities."""
    with np.errstate(divide="ignore", invalid="ignore"):
        if base:
            return lines.reals([link.get(name, "0") for link in links]) * np.log(base)
        return np.log(lines.reals([link.get(name, "1") for link in links]))


def _only(header: Mapping[str, str], name: str, candidates: np.ndarray) -> int:
    """Find the start or the end: the header names it, or else it is the one node with links on one side only."""
    if header.get(name, "").isdecimal() and len(header[name]) < 10:
        return int(header[name])
    if len(candidates) != 1:
        raise BadInput(f"an HTK lattice has one {name} node, and this has {len(candidates)}")
    return int(candidates[0])


def write(saved: SavedLattice) -> str:
    (fsa,) = saved.fsas
    words = spelled(np.maximum(fsa.labels, 0), saved.symbols["labels"])
    acoustic, graph = (written(-np.asarray(fsa.attributes[name])) for name in ("acoustic_costs", "graph_costs"))
    lines = ["VERSION=1.0", *(f"UTTERANCE={_quoted(key)}" for key in saved.keys)]
    lines += [f"start=0 end={fsa.num_states - 1}", f"N={fsa.num_states} L={fsa.num_arcs}"]
    lines += [f"I={state}" for state in range(fsa.num_states)]
    for arc, word in enumerate(words):
        word = _NO_WORD if word == _EPSILON else _quoted(word)
        lines.append(f"J={arc} S={fsa.src[arc]} E={fsa.dst[arc]} W={word} a={acoustic[arc]} l={graph[arc]}")
    return "".join(f"{line}\n" for line in lines)


def _quoted(text: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", text) + '"'
