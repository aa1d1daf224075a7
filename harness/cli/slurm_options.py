"""The options that say where stacks run, which ``run`` and ``map`` share."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

from harness.cli.options import Many
from harness.common.errors import BadInput

if TYPE_CHECKING:
    from harness.runner.slurm_queue import Resources

Executor = Annotated[Literal["local", "slurm"], Option(help="Where the stacks run.")]
Partition = Annotated[str | None, Option(metavar="NAME", help="Slurm: the partition.")]
Gpus = Annotated[str | None, Option(metavar="[TYPE:]N", help="Slurm: the GPUs of each job.")]
Minutes = Annotated[int, Option(min=1, metavar="MINUTES", help="Slurm: the time of each job.")]
Memory = Annotated[str, Option(metavar="SIZE", help="Slurm: the memory of each job.")]
Cpus = Annotated[int, Option(min=1, metavar="N", help="Slurm: the cores of each job.")]
Sbatch = Annotated[Many, Option(metavar="NAME=VALUE", help="Slurm: any other option. Repeatable.")]


def resources_of(
    executor: str, partition: str | None, gpus: str | None, minutes: int, memory: str, cpus: int, sbatch: Many
) -> Resources | None:
    """Give what each Slurm job asks for, or None where the stacks run on this machine."""
    from harness.runner.slurm_queue import Resources

    resources = Resources(partition, gpus, minutes, memory, cpus, tuple(sbatch or ()))
    if executor == "slurm":
        return resources
    if resources != Resources():
        raise BadInput("--partition, --gpus, --time, --mem, --cpus and --sbatch need --executor slurm")
    return None
