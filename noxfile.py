# /// script
# requires-python = ">=3.10"
# dependencies = [
#     "nox>=2025.2.9",
#     "filelock>=3.12",
#     "jinja2>=3.1",
#     "kaldifst>=1.7",
#     "kaldilm>=1.15",
#     "msgspec>=0.18",
#     "numpy>=1.23",
#     "packaging>=24",
#     "platformdirs>=4",
#     "poetry-core>=2",
#     "py-rattler>=0.28",
#     "pypi-simple>=1.6",
#     "pyyaml>=6",
#     "rapidfuzz>=3.9",
#     "requests>=2.32",
#     "rich>=13.7",
#     "safetensors>=0.4",
#     "sentencepiece>=0.2",
#     "soundfile>=0.12",
#     "soxr>=0.4",
#     "submitit>=1.5",
#     "tomli>=2; python_version < '3.11'",
#     "typer>=0.20",
#     "urllib3>=2",
#     "uv>=0.10",
# ]
# ///
"""A session per stack. Arguments after ``--`` go to ``harness run``; HARNESS_MATRIX names your own stacks."""

from __future__ import annotations

import sys
from pathlib import Path

import nox

sys.path.insert(0, str(Path(__file__).parent))

from harness.common.errors import BadInput, NotRun
from harness.sessions import add_sessions, call_harness
from harness.stacks.prepare import prepare
from harness.stacks.specs.matrix import Matrix

nox.options.default_venv_backend = "uv"
nox.options.reuse_venv = "yes"

QUICK_TESTS = (
    "tests/instack/test_locate_judging.py",
    "tests/common",
    "tests/commands/test_search.py",
    "tests/commands/test_shrink.py",
    "tests/instack/test_references.py",
    "tests/report/test_merge.py",
)

add_sessions()


@nox.session(python=False, default=False)
def report(session: nox.Session) -> None:
    """Write the report again from saved results."""
    call_harness(session, "report", *(session.posargs or ["harness-out"]))


@nox.session(python=False, default=False)
def bisect(session: nox.Session) -> None:
    """Find the release that broke a case or a command. See `nox -s bisect -- --help`."""
    call_harness(session, "bisect", *session.posargs)


@nox.session(python=False, default=False)
def tables(session: nox.Session) -> None:
    """Measure what the published tables lack, and renew the committed report. Arguments name tables."""
    session.run(sys.executable, "-m", "tools.tables", *session.posargs, external=True)
    session.run(sys.executable, "-m", "tools.publish_report", external=True)


@nox.session(python=False, default=False)
def bench(session: nox.Session) -> None:
    """Measure each figure beside its peer. Arguments name benchmarks."""
    session.run(sys.executable, "-m", "benchmarks", *session.posargs, external=True)


@nox.session(python=False, default=False)
def scorecard(session: nox.Session) -> None:
    """Inject each fault into a real stack, and count those that the cases catch."""
    session.run(sys.executable, "-m", "benchmarks.scorecard", *session.posargs, external=True)


@nox.session(name="real-bugs", python=False, default=False)
def real_bugs(session: nox.Session) -> None:
    """Explore nine releases of torch, and count the real bugs that are found. It needs micromamba."""
    session.run(sys.executable, "-m", "benchmarks.real_bugs", *session.posargs, external=True)


@nox.session(python=False, default=False)
def seeds(session: nox.Session) -> None:
    """Run the default stacks with 30 seeds, in search of false alarms."""
    session.run(sys.executable, "-m", "benchmarks.seeds", *session.posargs, external=True)


def _install(session: nox.Session, group: str) -> None:
    from harness.stacks.uv.pip_settings import PipSettings

    project = nox.project.load_toml("pyproject.toml")
    wanted = [*project["project"]["dependencies"], *nox.project.dependency_groups(project, group)]
    session.install(*wanted, env=PipSettings.load().variables())


def _pytest(session: nox.Session, *arguments: str) -> None:
    _install(session, "test")
    session.env["PYTHONDONTWRITEBYTECODE"] = ""  # the tests start the harness a thousand times
    session.run("pytest", "-n", "2", "--dist=worksteal", *arguments, *session.posargs)


@nox.session(default=False)
def tests(session: nox.Session) -> None:
    """The harness's own tests. `-- -m "not stacks"` leaves out those that install torch."""
    _pytest(session, "-m", "not slow")


@nox.session(default=False)
def slow(session: nox.Session) -> None:
    """The tests that take minutes or gigabytes each, such as those on NeMo."""
    _pytest(session, "-m", "slow")


@nox.session(default=False)
def quick(session: nox.Session) -> None:
    """The tests of formats, comparisons, searches and merging, which take under a minute."""
    _pytest(session, "-m", "not stacks", *QUICK_TESTS)


@nox.session(name="null-gpu-torch2", default=False)
def null_gpu_torch2(session: nox.Session) -> None:
    """The null GPU's tests on a CUDA build of torch 2, which takes about 5 GB."""
    stack = "python=3.11,torch=2.11.0,cuda=13.0,numba=latest,numpy=2.4.*,torchaudio=2.11.0,pytorch-lightning=2.*,"
    session.env["NULL_GPU_STACK"] = stack + "numba-cuda=0.30.*,nvidia-nvvm=13.0.*,nvidia-cuda-cccl=13.0.*"
    _pytest(session, "tests/null_gpu")


@nox.session(default=False)
def lint(session: nox.Session) -> None:
    """Style, types and the import rules."""
    _install(session, "lint")
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")
    session.run("mypy")
    session.run("lint-imports", "--no-cache")


def _write_fixtures(session: nox.Session, stack_name: str, module: str, *arguments: str) -> None:
    matrix = Matrix.load()
    try:
        stack = prepare(matrix.tagged("golden")[0] if stack_name == "golden" else matrix.find(stack_name), session.log)
    except NotRun as obstacle:
        session.error(str(obstacle))
    session.run(stack.python, "-m", module, *arguments, env=stack.variables, include_outer_env=False, external=True)
    session.run(sys.executable, "tools/write_manifest.py", external=True)


@nox.session(python=False, default=False)
def golden(session: nox.Session) -> None:
    """Make the golden outputs and their error budgets again. Arguments name stages or frameworks."""
    from tools.golden.plan import plan

    try:
        steps = plan(session.posargs)
    except BadInput as error:
        session.error(str(error))
    for stack, stages in steps:
        _write_fixtures(session, stack, "tools.golden", stack, *stages)


@nox.session(python=False, default=False)
def train(session: nox.Session) -> None:
    """Train the small model again. Run `golden` after it."""
    _write_fixtures(session, "golden", "tools.train_model", *session.posargs)
