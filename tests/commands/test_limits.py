"""Input past each limit that the manual states is refused by name, with 2 GB of memory."""

import gzip
import io
import os
import pickle
import struct
import zipfile
from pathlib import Path

import numpy as np
import pytest

from tests.support import HARNESS, call

MIB, GIB = 2**20, 2**30


def sparse(head, size):
    """Write a file that begins so, and whose zeros take no room."""

    def write(path):
        path.write_bytes(head)
        os.truncate(path, size)

    return write


def holding(data):
    return lambda path: path.write_bytes(data())


def zipped(entries):
    """Write an archive in which each entry is a block, repeated."""

    def write(path):
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for name, (block, repeats) in entries().items():
                with archive.open(name, "w", force_zip64=True) as entry:
                    for _ in range(repeats):
                        entry.write(block)

    return write


def npy_header(count):
    stream = io.BytesIO()
    np.lib.format.write_array_header_1_0(stream, {"descr": "|u1", "fortran_order": False, "shape": (count,)})
    return stream.getvalue()


def zip_that_claims(size):
    def write(path):
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("a/data.pkl", pickle.dumps({}))
            archive.writestr("a/data/0", b"")
            archive.getinfo("a/data/0").file_size = size

    return write


FST = struct.pack("<ii6si8s", 2125659606, 6, b"vector", 8, b"standard")
INSPECT = ("inspect", "big")
PAST_A_LIMIT = {
    "a file": (sparse(npy_header(9 * GIB), 9 * GIB + 128), INSPECT, "8,192 MiB"),
    "a ZIP's content": (zip_that_claims(9 * GIB), INSPECT, "8,192 MiB"),
    "a pickle": (zipped(lambda: {"a/data.pkl": (b"N0" * MIB, 33)}), INSPECT, "64 MiB"),
    "a gzip": (
        holding(lambda: gzip.compress(npy_header(3 * GIB)) + gzip.compress(bytes(MIB)) * 3072),
        INSPECT,
        "1,024 MiB",
    ),
    "an ARPA file": (sparse(b"\\data\\\nngram 1=1\n" + b"\n" * 5000, 3 * GIB), INSPECT, "2,048 MiB"),
    "a binary FST": (sparse(FST, 3 * GIB), INSPECT, "2,048 MiB"),
    "text": (sparse(b"utt1 the cat\n" * 500, 3 * GIB), INSPECT, "64 MiB"),
    "text to compare": (sparse(b"utt1 the cat\n" * 500, 3 * GIB), ("compare", "big", "big"), "64 MiB"),
    "lines": (holding(lambda: gzip.compress(b"a\n" * 31_000_000, 1)), INSPECT, "5,000,000"),
    "one line of a manifest": (
        holding(lambda: gzip.compress(b'{"id": "a", "duration": 1}\n' * 500) + gzip.compress(b"a" * MIB) * 3072),
        INSPECT,
        "MiB",
    ),
    "states": (holding(lambda: b"0 2000000000 -1 0.5\n2000000000\n"), INSPECT, "4,194,304"),
    "nesting": (holding(lambda: b'{"a": ' + b"[" * 100_000 + b"]" * 100_000 + b"}"), INSPECT, "limit of 60"),
    "a drawing": (
        holding(lambda: "".join(f"{n} {n + 1} 1 0.5\n" for n in range(1000)).encode() + b"1000 1001 -1 0.5\n1001\n"),
        (*INSPECT, "--draw=big.svg"),
        "1,000",
    ),
    "a paste": (sparse(b"torch==2.4.1\n" * 500, 3 * GIB), ("doctor", "big"), "512 MiB"),
    "a stack's file": (sparse(b"torch==2.4.1\n" * 500, 3 * GIB), ("stacks", "plan", "--stack=./big"), "MiB"),
    "a bundle's files": (
        zipped(lambda: dict.fromkeys(("manifest.json", "repro.py", *map(str, range(2001))), (b"", 0))),
        ("replay", "big"),
        "2,000",
    ),
    "a bundle's content": (zipped(lambda: {"manifest.json": (bytes(MIB), 1025)}), ("replay", "big"), "1,024 MiB"),
}


@pytest.mark.parametrize("limit", PAST_A_LIMIT)
def test_input_past_a_limit_is_refused_in_little_memory(limit):
    write, arguments, named = PAST_A_LIMIT[limit]
    write(Path("big"))
    outcome = call("sh", "-c", 'ulimit -v 2000000; exec "$@"', "sh", *HARNESS, *arguments)
    Path("big").unlink()
    assert (outcome.code, named in outcome.err, "Traceback" in outcome.err) == (2, True, False), outcome.err
