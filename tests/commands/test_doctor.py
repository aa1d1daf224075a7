import json
import sys
import textwrap
import venv
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.commands.doctor.diagnosis import Diagnosis
from harness.commands.doctor.measured import Measured, nearest_working
from harness.commands.doctor.misfits import misfits
from harness.commands.doctor.output import DoctorOutput
from harness.common.errors import BadInput
from harness.stacks.pastes.reading import read_dump
from tests.support import ROOT, harness, run, shared, shared_path, write

PASTES = ROOT / "tests/data/pastes"
EXPECTED = json.loads((PASTES / "expected.json").read_text("utf-8"))
JOURNEYS = {
    "as it is": lambda text: text.encode(),
    "PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "quoted": lambda text: textwrap.indent(text, "> > ", lambda _: True).encode(),
    "fenced": lambda text: f"Any idea?\n\n```text\n{text}\n```\nThanks!".encode(),
    "joined": lambda text: " ".join(text.split()).encode(),
    "wrapped": lambda text: "\n".join(
        textwrap.fill(line, 72, break_long_words=False, break_on_hyphens=False) for line in text.splitlines()
    ).encode(),
    "from a page": lambda text: text.replace(" ", "\u00a0").replace("'", "\u2019").replace(">", "&gt;").encode(),
    "coloured": lambda text: "".join(f"\x1b[1;31m{line}\x1b[0m\n" for line in text.splitlines()).encode(),
    "after a crash": lambda text: f"log\0\0\n{text}".encode(),
    "in JSON": lambda text: json.dumps({"body": text}).encode(),
    "in a long log": lambda text: ("epoch 1, batch 50, loss 0.25\n" * 40_000).join(["", f"{text}\n", ""]).encode(),
}


def read(text):
    Path("paste.txt").write_text(text, "utf-8")
    return read_dump(Path("paste.txt"))


@pytest.mark.parametrize("journey", JOURNEYS)
@pytest.mark.parametrize("name", EXPECTED)
def test_whole_pastes(name, journey):
    check_paste(PASTES / f"{name}.txt", journey, EXPECTED[name])


def test_pastes_from_public_threads():
    for name, expected in shared("outside/pastes/expected.json").items():
        for journey in JOURNEYS:
            check_paste(shared_path(f"outside/pastes/{name}.txt"), journey, expected)


def check_paste(path, journey, expected):
    print(path.name, journey)
    Path("paste").write_bytes(JOURNEYS[journey](path.read_text("utf-8")))
    found = DoctorOutput(Diagnosis.of(read_dump(Path("paste")))).to_json()
    names = ("python", "torch", "cuda", "numba", "numpy", "k2", "gpu")
    assert found["environment"] == {name: expected.get(name) for name in names}
    assert (found["conflicts"], found["problems"]) == ({}, [])
    if "known" in expected:
        assert [issue["id"] for issue in found["known"] if issue["by"] == "symptom"] == [expected["known"]]
        assert found["known"][0]["id"] == expected["known"]


SMI = """\
| NVIDIA-SMI 535.104.05             Driver Version: 535.104.05   CUDA Version: 12.2     |
|   0  NVIDIA A100-SXM4-40GB          Off | 00000000:00:04.0 Off |                    0 |
"""


@pytest.mark.parametrize(
    ("text", "versions"),
    [
        (SMI, {"driver": "535.104.05", "driver-cuda": "12.2", "gpu": "NVIDIA A100-SXM4-40GB", "capability": "8.0"}),
        (
            "# Name Version Build Channel\npython   3.8.5  h7579374_1\n"
            "pytorch  1.8.1  py3.8_cuda11.1_cudnn8.0.5_0 pytorch",
            {"python": "3.8.5", "torch": "1.8.1", "cuda": "11.1"},
        ),
        (
            "dependencies:\n  - pytorch=2.0.1=py3.10_cpu_0\n  - pip:\n    - k2==1.24.3",
            {"torch": "2.0.1", "cuda": "cpu", "k2": "1.24.3"},
        ),
        ('{"torch": "2.1.0+cu118", "Python": "3.10"}', {"torch": "2.1.0+cu118", "cuda": "11.8", "python": "3.10"}),
        ('[{"name": "Numba", "version": "0.57.1"}]', {"numba": "0.57.1"}),
        (
            "- **PyTorch**: `1.13.1`\n- CUDA version: 11.7\n| numba | 0.56.4 |",
            {"torch": "1.13.1", "cuda": "11.7", "numba": "0.56.4"},
        ),
        ("Name: torch\nVersion: 2.0.0\n", {"torch": "2.0.0"}),
        ("Successfully installed llvmlite-0.39.1 numba-0.56.4", {"llvmlite": "0.39.1", "numba": "0.56.4"}),
        (
            "k2==1.24.4.dev20240223+cuda12.1.torch2.2.1",
            {
                "k2": "1.24.4.dev20240223+cuda12.1.torch2.2.1",
                "k2-cuda": "12.1",
                "k2-torch": "2.2.1",
                "torch": "2.2.1",
                "cuda": "12.1",
            },
        ),
        (
            "Try pip install -U numba==0.55.2 numpy==1.22.4. Numba needs NumPy 1.21 or less, deprecated in NumPy 1.20",
            {},
        ),
        ("torch>=1.12\nnumpy==1.*", {}),
    ],
)
def test_the_forms_that_people_paste(text, versions):
    assert read(text).versions == versions


def test_a_thread_with_two_environments_says_so():
    found = DoctorOutput(Diagnosis.of(read("PyTorch version: 1.13.1\n\nSame here:\ntorch==2.0.1\n"))).to_json()
    assert (found["environment"]["torch"], found["read"]["torch"]["line"]) == ("1.13.1", 1)
    assert [(claim["value"], claim["line"]) for claim in found["conflicts"]["torch"]] == [("2.0.1", 4)]
    assert "k2" in found["unknown"]


def test_our_own_results_are_a_dump():
    stack = run(f"--stack={sys.executable}", "--", "python", "-V").stack
    for path in (*Path("harness-out/results").glob("*.jsonl"), Path("harness-out/report.json")):
        assert read_dump(path).versions["numpy"] == stack["versions"]["numpy"]


@given(
    st.lists(
        st.sampled_from(
            [*SMI.split(), *["torch", "==", "@", ":", "1.2", "3", "+cu1", "k2-1.0+cuda.torch", "\n", "version"], " "]
        )
    )
)
def test_any_text_gives_a_diagnosis(words):
    assert "Environment" in DoctorOutput(Diagnosis.of(read("".join(words)))).lines()


@pytest.mark.parametrize(
    ("versions", "words"),
    [
        ({"torch": "2.0.1", "k2-torch": "1.13.1"}, "k2 was built for torch 1.13.1"),
        ({"cuda": "cpu", "k2-cuda": "11.7"}, "runs with a CPU build of torch"),
        ({"torch": "2.1.0", "torchaudio": "0.13.1"}, "is for torch 1.13"),
        ({"cuda": "12.1", "driver": "470.57.02"}, "needs driver 525.60.13"),
        ({"cuda": "12.1", "driver-cuda": "11.4"}, "the driver stops at 11.4"),
        ({"cuda": "11.7", "capability": "9.0"}, "this GPU is 9.0"),
        ({"cuda": "11.8", "capability": "8.0", "k2-architectures": "sm_70 sm_75"}, "k2 has no code"),
        ({"numba": "0.60.0", "nvvm": "12.5", "driver-cuda": "12.4"}, "takes PTX up to CUDA 12.4"),
        ({"k2-cuda": "cpu", "cuda": "11.7"}, "k2 is a CPU build"),
        ({"torch": "2.8.0", "torchcodec": "0.9.1"}, "take torchcodec>=0.6,<0.8"),
        ({"torch": "2.10.0", "torchcodec": "0.14.0"}, "is for torch 2.11 or later"),
        ({"torch": "2.5.1", "torchvision": "0.21.0"}, "take torchvision>=0.20,<0.21"),
        ({"torch": "2.3.0", "kaldifeat": "1.25.4.dev20240223+cpu.torch2.2.1"}, "kaldifeat was built for torch 2.2"),
        ({"torch": "2.1.0", "torch-scatter": "2.1.2+pt113cpu"}, "torch-scatter was built for torch 1.13"),
        ({"cuda": "11.8", "flash-attn": "2.7.4+cu12torch2.6"}, "flash-attn was built for CUDA 12"),
        ({"cuda-python": "13.0.3", "driver": "570.148.08"}, "needs a CUDA 13 driver"),
        ({"nvidia-cuda-runtime-cu12": "12.4.127", "nvidia-nvjitlink-cu12": "12.1.105"}, "nvJitLink 12.1.105 is older"),
    ],
)
def test_versions_that_do_not_fit(versions, words):
    (problem,) = misfits(versions)
    assert words in problem.sentence


def test_versions_that_fit():
    assert not misfits(
        {"torch": "2.16.0", "torchaudio": "2.11.1", "cuda": "13.2", "driver": "580.65", "capability": "9.0"}
    )
    assert not misfits({"cuda": "11.7", "capability": "9.0", "architectures": "sm_86 compute_86"})
    assert not misfits({"torch": "2.8.0a0+5228986c39.nv25.06", "torchvision": "0.22.0a0+95f10a4e"})
    assert not misfits({"numba": "0.60.0", "nvvm": "12.5", "driver": "570.148.08"})


def test_a_cudnn_that_the_system_may_have_too_counts_only_beside_its_error():
    versions = {"ctranslate2": "4.4.0", "nvidia-cudnn-cu12": "9.1.0.70"}
    assert not misfits(versions)
    assert "take ctranslate2>=4.5" in misfits(versions, "ctranslate2")[0].sentence


def test_a_stack_is_offered_only_where_it_helps():
    def stack(name, torch, affected=(), free=(), cuda="cpu", **more):
        return Measured(name, {"torch": torch, "cuda": cuda, **more}, "", "", "", list(affected), list(free))

    def nearest(versions, issues=(), **options):
        found = nearest_working(stacks, versions, issues, **options)
        return found and found.name

    stacks = [
        stack("k2", "1.13.1", free=["bug"], k2="1.23.4"),
        stack("near", "2.1.0", ["bug"]),
        stack("far", "2.9.1", free=["bug"], cuda="12.8"),
        stack("a broken pair", "2.13.0", ["lhotse-sampler-data-source"]),
    ]
    assert nearest({"torch": "2.2.0"}) == "near"
    assert nearest({"torch": "2.8.0"}, ["bug"]) == "far"
    assert nearest({"torch": "2.8.0"}, ["never tested"]) is None
    assert nearest({"torch": "2.8.0", "driver": "470.57.02"}, ["bug"]) is None
    assert nearest({"torch": "2.6.0", "k2": "1.24.4"}) is None
    assert nearest({"torch": "2.6.0", "k2": "1.24.4"}, anywhere=True) == "k2"
    assert nearest({"torch": "2.13.0"}, anywhere=True) == "far"


def test_standard_input_and_its_escapes():
    outcome = harness(
        "doctor", "-", "--all", "--json", stdin="numba==0.56.4\nGPU 0: NVIDIA X\x07\nx @ file:///\x1b]0;\n"
    )
    assert (outcome.code, outcome.json["environment"]["numba"]) == (0, "0.56.4")
    assert "numba-list-grid" in [issue["id"] for issue in outcome.json["known"]]
    assert "uv pip install" in outcome.json["nearest"]["install"]
    assert not {"\x1b", "\x07"} & set(outcome.err)


@pytest.mark.parametrize(
    ("content", "words"), [(b"", "no version"), (b"It fails.", "no version"), (b"PK\3\4\0\0", "not text")]
)
def test_nothing_to_read(content, words):
    Path("paste").write_bytes(content)
    outcome = harness("doctor", "paste")
    assert (outcome.code, words in outcome.err) == (2, True)


def test_a_file_beyond_the_limit(monkeypatch):
    monkeypatch.setattr("harness.stacks.pastes.reading.MAX_BYTES", 2**20)
    with pytest.raises(BadInput, match="limit of 1 MiB"):
        read("x" * (2**20 + 1))


def test_a_live_environment_whose_imports_die():
    venv.create("env")
    (site,) = Path("env").glob("lib/*/site-packages")
    write(site / "torch/__init__.py", "import os; os.abort()")
    write(site / "k2/__init__.py", "raise ImportError('k2 was built using PyTorch 1.13.1')")
    write(site / "numba-0.56.4.dist-info/METADATA", "Name: numba\nVersion: 0.56.4\n")
    write("elsewhere/numba/__init__.py", "__version__ = '0.50.0'")
    env = {"VIRTUAL_ENV": str(Path("env").resolve()), "PYTHONPATH": str(Path("elsewhere").resolve())}
    outcome = harness("doctor", "--json", env=env)
    torch, k2, numba = outcome.json["problems"]
    assert (outcome.code, torch, k2[:15]) == (1, "import torch fails: SIGABRT", "import k2 fails")
    assert "is shadowed by 0.50.0" in numba
    assert outcome.json["known"][0]["id"] == "k2-torch-mismatch"


@pytest.mark.stacks
def test_real_environments():
    healthy = harness("doctor", "--stack=torch1.13-k2", "--json")
    assert (healthy.code, healthy.json["read"]["k2-cuda"]["value"]) == (0, "11.7")
    broken = harness("doctor", "--stack=python=3.8,torch=1.7.1,k2=1.15.1", "--json")
    assert "k2 needs libraries that do not resolve: libcudart.so.10.1." in broken.json["problems"]
    assert (broken.code, broken.json["known"][0]["id"]) == (1, "k2-cuda-mismatch")
