"""A bundle on disk: a ZIP archive with a manifest. A stranger may have made it."""

from __future__ import annotations

import contextlib
import dataclasses
import json
import re
import stat
import zipfile
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from harness.common.errors import BadInput
from harness.common.files import replacing
from harness.common.formats.opening import check_entries, check_size, naming, refusing_damage
from harness.common.records.signature import Signature
from harness.stacks.spec import Spec

FORMAT = 1
KEY = "harness_bundle"
MANIFEST, SCRIPT, LOCK, REPORT = "manifest.json", "repro.py", "requirements.txt", "REPORT.md"
MAX_BYTES, MAX_FILES, _MAX_MANIFEST_BYTES = 2**30, 2000, 2**20
PIN = re.compile(r"([A-Za-z0-9][\w.-]*)==(\d[\w.+!-]*)")


@dataclass(frozen=True)
class Manifest:
    signature: Signature
    """Of the script's failure."""
    reason: str
    target: str
    lock: list[str]
    environment: dict[str, Any]
    """``versions`` as imported, every one of ``packages``, and the ``machine``."""
    removed: list[str]
    injected: str | None

    def to_json(self) -> dict[str, Any]:
        return {KEY: FORMAT, **dataclasses.asdict(self)}

    @classmethod
    def from_json(cls, data: Any) -> Manifest:
        if data[KEY] > FORMAT:
            raise BadInput(f"it has format {data[KEY]}; upgrade the harness to read it")
        fields = {field.name: data[field.name] for field in dataclasses.fields(cls)}
        self = cls(**{**fields, "signature": Signature(**data["signature"])})
        texts = [*dataclasses.astuple(self.signature), self.reason, self.target, *self.lock, self.injected or ""]
        tables = [self.environment[name] for name in ("versions", "packages", "machine")]
        if not all(isinstance(text, str) for text in texts) or not all(isinstance(one, dict) for one in tables):
            raise ValueError("its manifest has a value of the wrong type")
        for line in self.lock:
            if not PIN.fullmatch(line):
                raise BadInput(f"its lock may name only releases, as NAME==VERSION, and has {line[:80]!r}")
        return self

    def spec(self) -> Spec:
        """The stack that it was made on, as far as your own package index has it."""
        pins, versions = dict(line.split("==") for line in self.lock), self.environment["versions"]
        table: dict[str, str] = {name: pins.pop(name) for name in ("torch", "numba", "k2") if name in pins}
        if "torch" in table and "+" not in table["torch"]:
            table["cuda"] = versions.get("cuda") or "cpu"
        table["python"] = ".".join(str(versions.get("python")).split(".")[:2])
        return Spec.from_table("bundle", {**table, "packages": [f"{n}=={v}" for n, v in pins.items()]}, Path.cwd())


def is_bundle(path: Path) -> bool:
    with contextlib.suppress(BadInput, OSError), refusing_damage():
        if path.is_file():
            with zipfile.ZipFile(path) as archive:
                return MANIFEST in archive.namelist()
    return False


def read_manifest(path: Path) -> tuple[Manifest, list[str]]:
    """And the names of the files. Refuses whatever :func:`unpack` could not safely write."""
    with naming(path), refusing_damage(), zipfile.ZipFile(path) as archive:
        entries = [entry for entry in archive.infolist() if not entry.is_dir()]
        check_size(sum(entry.file_size for entry in entries), MAX_BYTES, "unpacked, the bundle")
        check_size(archive.getinfo(MANIFEST).file_size, _MAX_MANIFEST_BYTES, "its manifest")
        check_entries(archive)
        names = [str(PurePosixPath(entry.filename)) for entry in entries]
        if len(names) > MAX_FILES:
            raise BadInput(f"it has {len(names):,} files; the limit is {MAX_FILES:,}")
        if len(set(names)) < len(names) or any(stat.S_ISLNK(entry.external_attr >> 16) for entry in entries):
            raise BadInput("it has a link, or two files of one name")
        data = json.loads(archive.read(MANIFEST))
        if not isinstance(data, dict) or KEY not in data or SCRIPT not in names:
            raise BadInput("a ZIP archive, but not one that `harness bundle` wrote")
        return Manifest.from_json(data), names


def unpack(path: Path, folder: Path) -> None:
    read_manifest(path)
    with naming(path), refusing_damage(), zipfile.ZipFile(path) as archive:
        archive.extractall(folder)


def pack(folder: Path, path: Path) -> None:
    """With no dates and no owners."""
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        for file in sorted(filter(Path.is_file, folder.rglob("*"))):
            entry = zipfile.ZipInfo(file.relative_to(folder).as_posix())
            entry.external_attr = (stat.S_IFREG | 0o644) << 16
            archive.writestr(entry, file.read_bytes(), zipfile.ZIP_DEFLATED)
