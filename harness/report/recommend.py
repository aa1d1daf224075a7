"""Picks the newest stacks that work, and gives the command that installs each."""

from __future__ import annotations

import collections
import shlex
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from harness.common.frameworks import frameworks
from harness.common.output import abridged
from harness.common.packages import SPEECH_PACKAGES, conda_name
from harness.common.records.result import PASS, Result
from harness.common.records.stack import BROKEN, WORKS, StackRun
from harness.report.summary import Summary, built_from_source
from harness.stacks.resolving.k2_wheels import own_page
from harness.stacks.resolving.torch_builds import cuda_of, index_of


@dataclass(frozen=True)
class Pick:
    summary: Summary
    gpu: str
    """The GPU model that it works on; empty for the CPU."""
    with_k2: bool
    remarks: Sequence[str]

    @property
    def heading(self) -> str:
        place = self.gpu or "a CPU"
        if self.with_k2:
            return f"Newest that works with k2 on {place}"
        return f"Newest that works on {place}"

    @property
    def hardware(self) -> str:
        """The hardware that the stack was shown to work on, without the machine's other GPUs."""
        machine = self.summary.run.header.machine
        if not machine.get("gpus"):
            return self.summary.hardware
        parts = [machine.get("cpu"), self.gpu]
        if self.gpu and machine.get("driver"):
            parts.append(f"driver {machine['driver']}")
        return ", ".join(filter(None, parts))

    @property
    def install(self) -> str:
        return str(install_command(self.summary.run))


def install_command(run: StackRun, *, also: Sequence[str] = (), with_frameworks: bool = False) -> str | None:
    """Give a command that needs no harness. An existing interpreter has none: its packages may be from anywhere.

    With its frameworks, a stack is pinned whole, since their extras and overrides decide what else it has.
    """
    if not (run.header.lock and run.environment.packages):
        return None
    packages, python = run.environment.packages, ".".join((run.environment.versions.get("python") or "").split(".")[:2])
    from_source = built_from_source(run)
    packages = {name: version for name, version in packages.items() if name not in from_source}
    others = {framework.distribution for framework in frameworks().values()} - set(SPEECH_PACKAGES)
    is_whole = with_frameworks and not others.isdisjoint(packages)
    names = dict.fromkeys([*SPEECH_PACKAGES, *also])
    if is_whole:
        names |= dict.fromkeys(packages)
    if run.header.channels:
        return _conda_command(run, names)
    words = [f"{name}=={packages[name]}" for name in names if name in packages]
    if not words:
        return None
    if packages.get("k2") in ("1.23.3", "1.23.4") and python != "3.10":  # see k2_wheels.correct_wheel
        return shlex.join(["harness", "stacks", "fetch", f"--stack={','.join([f'python={python}', *words])}"])
    if is_whole:
        words.append("--no-deps")
    if backend := packages.get("torch", "").partition("+")[2]:
        if ".dev" in packages["torch"]:
            words += ["--index", index_of(f"nightly/{backend}"), "--index-strategy=unsafe-best-match"]
        else:
            words.append(f"--torch-backend={backend}")
    if "+" in packages.get("k2", ""):
        words += ["--find-links", own_page(cuda_of(packages.get("torch", "0")) or "cpu")]
    # Left to itself, uv would install into whichever environment is active.
    steps = [["uv", "venv", "--python", python], ["uv", "pip", "install", "--python", ".venv", *words]]
    if from_source:  # no index has these versions
        steps.append(["echo", f"Now build {', '.join(from_source)} from source."])
    return " && ".join(map(shlex.join, steps))


def _conda_command(run: StackRun, names: Collection[str]) -> str:
    """Pin the conda builds of these packages, and then every wheel that lies on top of them."""
    wanted = set(map(conda_name, ["python", *names]))
    builds = [line for line in run.header.lock if "==" not in line and line.partition("=")[0] in wanted]
    wheels = [line.split()[0] for line in run.header.lock if "==" in line and "(built from source" not in line]
    channels = [f"--channel={channel}" for channel in run.header.channels]
    steps = [["micromamba", "create", "--yes", "--prefix=./env", "--override-channels", *channels, *builds]]
    if wheels:
        steps.append(["uv", "pip", "install", "--python", "env/bin/python", "--no-deps", *wheels])
    if from_source := built_from_source(run):
        steps.append(["echo", f"Now build {', '.join(from_source)} from source."])
    return " && ".join(map(shlex.join, steps))


def _can_be_installed(summary: Summary) -> bool:
    return bool(install_command(summary.run)) and not built_from_source(summary.run)


def passed_over(summaries: Sequence[Summary]) -> list[tuple[Summary, str]]:
    """List the stacks that work and that no command can install, each with the reason."""
    found = []
    for summary in summaries:
        if summary.can_be_recommended and not _can_be_installed(summary):
            why = "an existing environment, whose builds may be in no index"
            if sources := built_from_source(summary.run):
                why = "; ".join(sources.values())
            found.append((summary, why))
    return found


def _checks_by_gpu(summary: Summary) -> dict[str, list[Result]]:
    """Group the checks by their GPU's model, with "" for the CPU. Stand-ins count for neither."""
    gpus, found = summary.run.header.machine.get("gpus", ()), collections.defaultdict(list)
    models = {}
    for target in summary.targets:
        if target.is_stand_in:
            continue
        if target.gpu_index is None:
            models[str(target)] = ""
        elif target.gpu_index < len(gpus):
            models[str(target)] = gpus[target.gpu_index]["name"]
    for result in (result for result in summary.checks if result.target in models):
        found[models[result.target]].append(result)
    return found


def picks(summaries: Sequence[Summary]) -> list[Pick]:
    """Pick the newest stack for each GPU model and for the CPU, and the newest on which k2 ran there.

    Only one that a command installs whole is picked.
    """
    by_gpu = collections.defaultdict(list)
    k2_by_gpu: dict[str, list[Summary]] = collections.defaultdict(list)
    for summary in (summary for summary in summaries if summary.can_be_recommended and _can_be_installed(summary)):
        for gpu, checks in _checks_by_gpu(summary).items():
            if passed := {result.stage for result in checks if result.status == PASS}:
                by_gpu[gpu].append(summary)
                if any(stage.startswith("k2-") for stage in passed):
                    k2_by_gpu[gpu].append(summary)
    found = []
    for gpu in sorted(by_gpu, key=lambda name: (not name, name)):
        for_k2 = k2_by_gpu[gpu]
        chosen: list[Summary] = []
        for candidates in filter(None, (by_gpu[gpu], for_k2)):
            best = _best_of(candidates)
            if not any(best is stack for stack in chosen):
                chosen.append(best)
                with_k2 = any(best is stack for stack in for_k2)
                found.append(Pick(best, gpu, with_k2, _remarks(best, gpu, with_k2, candidates, summaries)))
    return found


def _best_of(candidates: Sequence[Summary]) -> Summary:
    """Prefer a stack without caveats, unless it lacks them only because its run had fewer probes than the newest's."""
    newest = max(candidates, key=lambda stack: stack.recency)
    found = {probe.known for probe in newest.probes if probe.is_caveat}
    clean = [
        stack for stack in candidates if stack.status == WORKS and found <= {probe.known for probe in stack.probes}
    ]
    return max(clean, key=lambda stack: stack.recency, default=newest)


def _remarks(
    best: Summary, gpu: str, with_k2: bool, candidates: Sequence[Summary], everything: Sequence[Summary]
) -> list[str]:
    packages = best.run.environment.packages
    same = [stack for stack in everything if packages and stack.run.environment.packages == packages]
    broken = [stack.title for stack in same if stack.status == BROKEN and not stack.label]
    lists = {
        "Caveats": best.caveats,
        "Not all run, for lack of memory or disk": [
            result.stage for result in _checks_by_gpu(best)[gpu] if result.shortage
        ],
        "Not run on this GPU": best.stages_on_cpu_only if gpu else [],
        "The same packages are broken in": broken,
        "Newer, with caveats": [stack.title for stack in candidates if stack.recency[:1] > best.recency[:1]],
    }
    remarks = []
    if not with_k2:
        remarks.append("k2 did not run on it.")
    remarks += [abridged(f"{what}: ", names, ".") for what, names in lists.items() if names]
    if best.run.header.differences:
        remarks.append("It was rebuilt from a file, and differs from the original.")
    return remarks
