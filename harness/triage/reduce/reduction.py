"""One reduction, from the original's failure to the checked result."""

from __future__ import annotations

import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from harness.common.files import replacing
from harness.common.formats.document import Document, write_document
from harness.stacks.cache import digest
from harness.triage.inspect.findings import Limits
from harness.triage.reduce.candidate_test import FOLDER, CandidateTest, OriginalFailure
from harness.triage.reduce.documents import measure, reduce_document
from harness.triage.reduce.resume_log import ResumeLog
from harness.triage.reduce.search import Search

REDUCED, NOT_REPRODUCED, FLAKY, UNFINISHED = "reduced", "not-reproduced", "flaky", "unfinished"
Writer = Callable[[Path], object]


@dataclass(frozen=True)
class Effort:
    max_runs: int
    repeat: int
    """Tries before a candidate counts as passing."""
    resume: bool


@dataclass
class Reduction:
    """What is known so far. ``out`` always holds the smallest file that was seen to fail."""

    file: Path
    out: Path
    subject: CandidateTest
    effort: Effort
    report: Callable[[int, dict[str, int], bool], None]
    """Told each run's number, its candidate's sizes, and whether it failed."""
    runs: int = 0
    wanted: OriginalFailure | None = None
    smallest: Document | None = None
    thresholds: dict[str, int] = field(default_factory=dict)

    def run(self, document: Document, limits: Limits) -> str:
        ledger = ResumeLog(self.out, self._question(limits), resume=self.effort.resume)
        with tempfile.TemporaryDirectory(prefix="harness-", ignore_cleanup_errors=True) as folder:
            # Even the original runs as a copy, since a command may change or remove its file.
            candidate = Path(folder, FOLDER, self.file.name.lstrip("."))
            original: Writer = partial(shutil.copyfile, self.file)
            self.wanted = wanted = ledger.wanted or self._first_failure(candidate, original, document)
            if wanted is None:
                return NOT_REPRODUCED
            ledger.begin(wanted)
            self._keep(document, original)
            try:
                search = Search(partial(self._fails, candidate, ledger, wanted), self.thresholds)
                result = reduce_document(document, search, limits)
            except _OutOfRuns:
                return UNFINISHED
            write = original if result.content is document.content else partial(write_document, document=result)
            self._keep(result, write)
            again = self._tried(candidate, write, wanted, result)
        ledger.path.unlink(missing_ok=True)
        return REDUCED if again else FLAKY

    def _question(self, limits: Limits) -> str:
        """All that the answers depend on, the scripts that the command names included."""
        subject, request = self.subject, self.subject.request
        named = [self.file, *map(Path, request.command), Path((request.inject or "").rpartition(":")[0])]
        files = [_hash(path) for path in named if os.path.isfile(path)]
        pattern = subject.match and subject.match.pattern
        return digest(files, subject.stack.python, request, subject.case, pattern, self.effort.repeat, limits)

    def _first_failure(self, candidate: Path, write: Writer, document: Document) -> OriginalFailure | None:
        for _ in range(self.effort.repeat):
            wanted = self.subject.first_failure(_written(candidate, write))
            self._count(document, wanted is not None)
            if wanted:
                return wanted
        return None

    def _fails(self, candidate: Path, ledger: ResumeLog, wanted: OriginalFailure, document: Document) -> bool:
        write = partial(write_document, document=document)
        key, size = _hash(_written(candidate, write)), candidate.stat().st_size
        if key not in ledger.answers:
            if self.runs >= self.effort.max_runs:
                raise _OutOfRuns
            ledger.add(key, self._tried(candidate, write, wanted, document, is_written=True))
        if ledger.answers[key] and size <= self.out.stat().st_size:
            self._keep(document, write)
        return ledger.answers[key]

    def _tried(
        self, file: Path, write: Writer, wanted: OriginalFailure, document: Document, is_written: bool = False
    ) -> bool:
        for attempt in range(self.effort.repeat):
            failed = self.subject.fails(file if is_written and not attempt else _written(file, write), wanted)
            self._count(document, failed)
            if failed:
                return True
        return False

    def _count(self, document: Document, failed: bool) -> None:
        self.runs += 1
        self.report(self.runs, measure(document), failed)

    def _keep(self, document: Document, write: Writer) -> None:
        with replacing(self.out) as draft:
            write(draft)
        self.smallest = document


class _OutOfRuns(Exception):
    pass


def _written(path: Path, write: Writer) -> Path:
    """In a fresh folder: the last run may have left anything beside its file."""
    shutil.rmtree(path.parent, ignore_errors=True)
    path.parent.mkdir(exist_ok=True)
    write(path)
    return path


def _hash(path: Path) -> str:
    hashed = hashlib.sha256()
    with path.open("rb") as stream:
        while block := stream.read(2**20):
            hashed.update(block)
    return hashed.hexdigest()[:24]
