"""Running cells on this machine."""

from __future__ import annotations

import dataclasses
import queue
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from harness.common.records.stack import StackRun
from harness.common.system.hardware import free_memory, this_machine, usable_cores
from harness.common.system.processes import stopping_all
from harness.runner.job import StackJob
from harness.runner.request import Progress, RunRequest
from harness.runner.slots import plan_slots
from harness.runner.stack_run import run_stack


def run_locally(
    cells: Sequence[StackJob], request: RunRequest, progress_of: Callable[[str], Progress]
) -> list[StackRun]:
    slots = plan_slots(min(request.jobs, len(cells)), request.targets, this_machine(), usable_cores(), free_memory())
    if slots.limit:
        progress_of("-j").say(f"{len(slots.gpus)} at a time, with {slots.limit}")
    free: queue.SimpleQueue[tuple[int, ...] | None] = queue.SimpleQueue()
    for share in slots.gpus:
        free.put(share)

    def run_one(cell: StackJob) -> StackRun:
        own = dataclasses.replace(request, jobs=len(slots.gpus), gpus=free.get())
        try:
            return run_stack(cell.source, cell.rerun, own, progress_of(cell.source.name))
        finally:
            free.put(own.gpus)

    with ThreadPoolExecutor(len(slots.gpus)) as pool:
        try:
            return list(pool.map(run_one, cells))
        except BaseException:
            with stopping_all():
                pool.shutdown(cancel_futures=True)
            raise
