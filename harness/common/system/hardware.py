"""Describes this machine's CPU, memory and GPUs. It asks the driver, so it needs no stack."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import os
import platform
import re
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Mapping

STAND_IN_NOTICE = "The GPU is a stand-in on which the CPU computes. This is no evidence about any GPU."
_CAPABILITY_MAJOR, _CAPABILITY_MINOR = 75, 76
_NO_DEVICE = 100
_MEMORY_LIMITS = ("memory.max", "memory.limit_in_bytes")


@dataclass(frozen=True)
class Gpu:
    name: str
    capability: str


@dataclass(frozen=True)
class Machine:
    system: str
    cpu: str
    gpus: tuple[Gpu, ...] = ()
    """Those that ``CUDA_VISIBLE_DEVICES`` leaves visible, in CUDA's order."""
    driver: str | None = None
    driver_error: str | None = None

    @property
    def has_stand_in_gpu(self) -> bool:
        return has_stand_in_gpu(self.to_json())

    def why_no_gpu(self, index: int) -> str | None:
        if index < len(self.gpus):
            return None
        if self.gpus:
            return f"no GPU {index}: {len(self.gpus)} visible"
        return f"no GPU: {self.driver_error}" if self.driver_error else "no GPU"

    def to_json(self) -> dict[str, Any]:
        return {**asdict(self), "gpus": [asdict(gpu) for gpu in self.gpus]}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Machine:
        return cls(**{**fields, "gpus": tuple(Gpu(**gpu) for gpu in fields["gpus"])})


def has_stand_in_gpu(machine: Mapping[str, Any]) -> bool:
    """Tell whether a recorded machine's GPUs are those of the tests' null driver.

    That driver says so in each GPU's name, so that the label goes wherever the name does.
    """
    return any("stand-in" in gpu["name"] for gpu in machine.get("gpus", ()))


@functools.lru_cache(maxsize=None)
def this_machine() -> Machine:
    gpus, error = _ask_driver()
    return Machine(f"{platform.system()} {platform.machine()}", _cpu_name(), gpus, _driver_version(), error)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def free_memory() -> int:
    """Bytes that this process could still take, within its control group's limit if it has one."""
    try:
        found = re.search(r"MemAvailable:\s*(\d+)", Path("/proc/meminfo").read_text())
    except OSError:
        found = None
    limits = [int(found[1]) * 1024 if found else os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2]
    with contextlib.suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            group = Path("/sys/fs/cgroup", controllers, name.lstrip("/"))
            for limit in (folder / file for folder in (group, *group.parents) for file in _MEMORY_LIMITS):
                with contextlib.suppress(OSError, ValueError):
                    limits.append(int(limit.read_text()))
    return min(limits)


def _cpu_name() -> str:
    with contextlib.suppress(OSError):
        found = re.search(r"^model name\s*: (.+)$", Path("/proc/cpuinfo").read_text(), re.M)
        if found:
            return found[1].strip()
    return platform.processor() or platform.machine()


def _ask_driver() -> tuple[tuple[Gpu, ...], str | None]:
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return (), None
    count = ctypes.c_int()
    code = driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count))
    if code:
        return (), None if code == _NO_DEVICE else f"the CUDA driver failed to start with error {code}"
    return tuple(_describe(driver, index) for index in range(count.value)), None


def driver_cuda() -> str | None:
    """The newest CUDA whose PTX the driver takes."""
    version = ctypes.c_int()
    with contextlib.suppress(OSError):
        ctypes.CDLL("libcuda.so.1").cuDriverGetVersion(ctypes.byref(version))
    return f"{version.value // 1000}.{version.value % 1000 // 10}" if version.value else None


def _describe(driver: ctypes.CDLL, index: int) -> Gpu:
    device, major, minor = ctypes.c_int(), ctypes.c_int(), ctypes.c_int()
    name = ctypes.create_string_buffer(256)
    driver.cuDeviceGet(ctypes.byref(device), index)
    driver.cuDeviceGetName(name, len(name), device)
    driver.cuDeviceGetAttribute(ctypes.byref(major), _CAPABILITY_MAJOR, device)
    driver.cuDeviceGetAttribute(ctypes.byref(minor), _CAPABILITY_MINOR, device)
    return Gpu(name.value.decode(errors="replace"), f"{major.value}.{minor.value}")


def _driver_version() -> str | None:
    try:
        nvml = ctypes.CDLL("libnvidia-ml.so.1")
    except OSError:
        return None
    if nvml.nvmlInit_v2():
        return None
    version = ctypes.create_string_buffer(80)
    nvml.nvmlSystemGetDriverVersion(version, len(version))
    nvml.nvmlShutdown()
    return version.value.decode() or None
