"""Axes, PyTorch's and k2's indexes, plans, and stacks from files. The wheels are small local ones."""

import platform
import re
import sys
from pathlib import Path

import pytest

from harness.common.errors import BadInput
from harness.common.system.hardware import Gpu, Machine
from harness.stacks.plan import gpu_fit
from harness.stacks.resolving import k2_wheels
from harness.stacks.specs.matrix import Matrix
from tests.support import harness, make_wheel, run, write

SERIES = "{}.{}".format(*sys.version_info)
TAG = "cp{0}-cp{0}-linux_{1}".format(SERIES.replace(".", ""), platform.machine())
PRODUCT = """
[stacks."t{torch}"]
axes.torch = ["2.0.1", "2.1.0"]
axes.lhotse = ["1.16", "latest"]
exclude = [{ torch = "2.0.1", lhotse = "latest" }]
"""


def test_a_product_of_axes():
    stacks = Matrix.load(write("m.toml", PRODUCT)).stacks
    assert {name: (spec.torch, *spec.packages) for name, spec in stacks.items()} == {
        "t2.0.1-lhotse1.16": ("2.0.1", "lhotse==1.16.*"),
        "t2.1.0-lhotse1.16": ("2.1.0", "lhotse==1.16.*"),
        "t2.1.0-lhotselatest": ("2.1.0", "lhotse"),
    }


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"1.16"', "1.16", "quoted versions"),
        ("{ torch =", "{ troch =", "did you mean 'torch'"),
        ('lhotse = "latest"', 'lhotse = "9"', "not on that axis"),
        ('"2.1.0"', '"2.0.1"' + ', "2.1.0"' * 600, "limit of 1,000"),
    ],
)
def test_a_bad_product_names_its_fault(old, new, message):
    with pytest.raises(BadInput, match=message):
        Matrix.load(write("m.toml", PRODUCT.replace(old, new)))


def test_each_cuda_stack_gets_its_own_k2_among_all_names(monkeypatch, k2_names):
    page = write("all.html", "".join(f'<a href="w/{name}">x</a>' for name in k2_names))
    monkeypatch.setattr("platform.machine", lambda: "x86_64")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(page.resolve()))
    specs = [spec for spec in Matrix.load().tagged("cuda") if spec.torch != "2.11.0"]  # newer than the list
    assert {spec.cuda for spec in specs} == {"11.7", "11.8", "12.1", "12.4", "12.6", "12.8"}
    for spec in specs:
        build = rf"\+cuda{spec.cuda}\.torch{spec.torch}-cp{spec.python.replace('.', '')}-.*linux.*x86_64\.whl"
        assert re.search(build, k2_wheels.k2_requirement(spec, spec.python))


def torch_wheel(folder, version, cuda):
    return make_wheel(folder, "torch", version, f"class version: cuda = {cuda!r}", tag=TAG)


@pytest.fixture
def indexes(monkeypatch):
    """Laid out as PyTorch's and k2's own."""
    for backend, version, cuda in [
        ("cu118", "2.1.99+cu118", "11.8"),
        ("cu124", "2.1.99+cu124", "12.4"),
        ("nightly/cpu", "9.0.0.dev20261201+cpu", None),
        ("nightly/cpu", "9.0.0.dev20261202+cpu", None),
    ]:
        folder = torch_wheel(f"whl/{backend}/torch", version, cuda).parent
        write(folder / "index.html", "".join(f'<a href="{file.name}">x</a>' for file in folder.glob("*.whl")))
    for build in ("cuda11.8.torch2.1.99", "cuda12.4.torch2.1.99", "cuda12.4.torch2.2.0"):
        make_wheel("k2", "k2", f"1.24.4.dev20240223+{build}", requires=[f"torch=={build.split('torch')[1]}"], tag=TAG)
    monkeypatch.setenv("HARNESS_TORCH_INDEX", Path("whl").resolve().as_uri())
    monkeypatch.setenv("PIP_FIND_LINKS", str(Path("k2").resolve()))
    monkeypatch.setenv("HARNESS_CACHE_DIR", str(Path("cache").resolve()))


@pytest.mark.usefixtures("indexes")
def test_torch_and_k2_of_one_cuda_are_installed_together():
    cuda = "12.4"
    versions = run(f"--stack=torch=2.1.99,cuda={cuda},k2=1.24.4", "--", "python", "-V").stack["versions"]
    assert (versions["cuda"], versions["k2"]) == (cuda, f"1.24.4.dev20240223+cuda{cuda}.torch2.1.99")


@pytest.mark.usefixtures("indexes")
def test_cuda_is_an_axis_of_a_map():
    check = "import torch; assert torch.version.cuda == '12.4'"
    table = harness(
        "map", "--vary=cuda>=11.8,<=12.4", "--with=torch==2.1.99", "--json", "--", "python", "-c", check
    ).json
    verdicts = {cell["versions"]["cuda"]: cell["verdict"] for cell in table["cells"]}
    assert verdicts == {"11.8": "broken", "12.1": "not-installable", "12.4": "works"}


@pytest.mark.usefixtures("indexes")
def test_a_plan_installs_nothing():
    stacks = ["torch=nightly,cuda=cpu", "torch=9.0.0.dev20261201,cuda=cpu", "pytest=0.0.404"]
    outcome = harness("stacks", "plan", "--json", *(f"--stack={stack}" for stack in stacks))
    newest, dated, absent = outcome.json["stacks"]
    assert [plan["versions"]["torch"] for plan in (newest, dated)] == ["9.0.0.dev20261202+cpu", "9.0.0.dev20261201+cpu"]
    assert (outcome.code, "pytest==0.0.404" in absent["reason"]) == (125, True)
    assert newest["download_bytes"] == outcome.json["download_bytes"] > 10**6  # NumPy's wheel counts once
    assert not Path("cache/stacks").exists()


def test_what_a_gpu_can_run():
    stacks, machine = Matrix.load().stacks, Machine("Linux", "a CPU", (Gpu("H100", "9.0"),), "535.104.05")
    fits = {name: next(gpu_fit(spec, spec.cuda, machine)) for name, spec in stacks.items() if "cuda" in spec.tags}
    assert fits["torch2.1.2-cuda12.1-k2"] == "fits H100"
    assert "this GPU is 9.0" in fits["torch2.0.1-cuda11.7-k2"]
    assert "needs driver 580" in fits["torch2.11-cuda13.0-k2"]


def test_an_unknown_tag():
    assert "did you mean 'full'" in harness("stacks", "plan", "--tag=ful").err


@pytest.mark.usefixtures("indexes")
def test_a_paste_is_rebuilt_as_nearly_as_can_be_and_never_from_its_urls():
    theirs = make_wheel("theirs", "lhotse", "0.0.1", "raise SystemExit('this must not be installed')")
    make_wheel("k2", "lhotse", "0.0.1", "import sys; sys.modules['lhotse.dataset'] = sys.modules['lhotse']")
    make_wheel("k2", "cuda_thing", "1.0.1")
    make_wheel("k2", "their_own", "9.0", "raise SystemExit('this is a stranger of the same name')")
    paste = f"""
        It fails for me. Python version: {SERIES}.99
        Nvidia driver version: 510.54
        [conda] pytorch 2.1.99 py3.11_cuda11.8_cudnn8.7.0_0 pytorch
        [conda] cuda-cudart 11.8.89 hd3aeb46_0 nvidia
        lhotse @ {theirs.as_uri()}
        cuda-thing==1.0.0
        their-own==2.8.2
    """
    stack = run(f"--stack={write('paste.txt', paste)}", "--", "python", "-c", "import lhotse").stack
    assert (stack["verdict"], stack["versions"]["torch"]) == ("works", "2.1.99+cu118")
    assert not {"their-own", "cuda-cudart"} & stack["packages"].keys()
    differences = "\n".join(stack["differences"])
    for words in (
        f"python: {SERIES}.99",
        "driver: 510.54",
        "conda's build",
        "1.0.0 in the original; 1.0.1 here",
        "their-own: 2.8.2 in the original; none here",
        "conda's own: cuda-cudart",
    ):
        assert words in differences
