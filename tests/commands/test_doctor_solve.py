"""``doctor --solve``, with real installs: of small packages from an index of our own, and of real frameworks."""

import shlex
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from uv import find_uv_bin

from harness.commands.doctor.next_steps import installer_of
from harness.commands.search.nearest_change import nearest_change
from tests.commands.test_doctor_errors import traceback
from tests.local_index import make_sdist
from tests.support import ROOT, call, harness, write

USES, HAS = "from hub import old", "old = 1"
NO_NAME = traceback("ImportError: cannot import name 'old' from 'hub'", f"asr/__init__.py {USES}")


@pytest.fixture
def packages(index):
    """``hub`` lost a name in 2.0, and ``asr`` uses it."""
    for version, source in {"0.1": "", "1.0": HAS, "1.1": HAS, "2.0": "", "2.1": "", "2.2": ""}.items():
        index.add("hub", version, source)
    index.add("asr", "1.0", USES, requires=["hub"])
    return index


def solve(error, *pins, options=()):
    write("paste.txt", "\n".join([error, *pins]))
    return harness("doctor", "paste.txt", "--solve", "--json", *options)


def fixed(outcome):
    assert (outcome.code, outcome.json["fix"]["verified"]) == (0, True)
    return outcome.json["fix"]["requirements"]


def unsolved(outcome):
    assert (outcome.code, outcome.json["fix"]) == (1, None)
    return outcome.json["solve"]["outcome"]


@given(st.integers(0, 40), st.integers(0, 40), st.sets(st.integers(0, 40)))
def test_the_nearest_change_is_found_among_untestable_ones(count, first, untestable):
    expected = next((number for number in range(first, count) if number not in untestable), None)
    assert nearest_change(range(count), lambda number: None if number in untestable else number >= first) == expected


def test_the_nearest_release_of_the_provider(packages):
    outcome = solve(NO_NAME, "asr==1.0", "hub==2.2")
    assert fixed(outcome) == ["hub==1.1"]
    assert outcome.json["fix"]["command"] == "python -m pip install --no-deps hub==1.1"
    assert not list(Path("cache/solve").iterdir())


def solve_with(script, *pins, error="", options=()):
    write("mine.py", script)
    return solve(error, *pins, options=[*options, "--", "python", "mine.py"])


@pytest.fixture
def silent(index):
    """``scale`` changed a result in 2.0, and no traceback passes through it. ``asr`` 1.2 allows for that."""
    for day, version in enumerate(["1.0", "1.1", "2.0", "2.1"], 1):
        index.add("scale", version, f"factor = {version[0]}", day=day * 3)
        index.add("bystander", version, day=day * 3 + 1)
    sources = {"1.0": "gain = scale.factor", "1.1": "gain = scale.factor", "1.2": "gain = 1", "1.3": "gain = 1"}
    for version, day in zip(sources, (8, 20, 21, 22), strict=True):
        index.add("librosa", version, f"import scale; {sources[version]}", requires=["scale", "bystander"], day=day)
    return "librosa==1.0", "scale==2.1", "bystander==2.1"


def test_it_goes_back_in_time_and_offers_the_upgrade_too(silent):
    outcome = solve_with("import librosa, os\nif librosa.gain != 1: os.abort()", *silent)
    assert (fixed(outcome), outcome.json["fix"]["direction"]) == (["scale==1.1"], "go back")
    (other,) = outcome.json["other_fixes"]
    assert (other["requirements"], other["verified"], other["direction"]) == (["librosa==1.2"], True, "upgrade")


def test_what_is_kept_does_not_move(silent):
    script = "import librosa; assert librosa.gain == 1"
    outcome = solve_with(script, *silent, options=["--keep=scale"])
    assert (fixed(outcome), outcome.json["other_fixes"]) == (["librosa==1.2"], [])
    assert unsolved(solve_with(script, *silent, options=["--keep=scale", "--keep=librosa"])) == "no-fix"
    assert solve_with(script, *silent, options=["--keep=sclae"]).code == 2


def test_a_changed_number(silent):
    outcome = solve_with("import librosa; print('gain', librosa.gain)", *silent, options=[r"--metric=gain (\S+)"])
    assert (fixed(outcome), "from 2 to 1" in outcome.json["solve"]["summary"]) == (["scale==1.1"], True)


def test_a_departure_from_a_baseline(silent, index):
    for tool in ("numpy", "pytest", "hypothesis"):  # `diff` adds them to a stack
        index.add(tool, "9.0")
    write("mine.py", "import librosa; print('gain', librosa.gain)")
    write("then.txt", "librosa==1.0\nscale==1.0\nbystander==1.0")
    save = ("--stack=then.txt", "--save=then", r"--metric=gain (\S+)")
    assert harness("diff", *save, "--", "python", "mine.py").code == 0
    assert fixed(solve("", *silent, options=["--baseline=then", "--", "python", "mine.py"])) == ["scale==1.1"]


def install(*requirements):
    index = Path("index").resolve().as_uri()
    return call(find_uv_bin(), "pip", "install", "--python=env/bin/python", f"--default-index={index}", *requirements)


def test_a_live_environment_gains_nothing_in_the_rebuild_and_keeps_its_checkouts(packages):
    packages.add("core", "1.0")
    packages.add("vad", "1.0", "def run(): import core", requires=["core"])
    call(find_uv_bin(), "venv", "env", f"--python={sys.executable}")
    install("--no-deps", "vad")
    (site,) = Path("env").glob("lib/*/site-packages")
    write("checkout/hub.py", "mine = True")
    write(site / "hub.pth", str(Path("checkout").resolve()))
    for file, text in {"METADATA": "Name: hub\nVersion: 2.0", "direct_url.json": "{}", "RECORD": "hub.pth,,"}.items():
        write(site / "hub-2.0.dist-info" / file, text)
    script = "import hub, vad; assert hub.mine; vad.run()"
    outcome = harness("doctor", "--stack=env/bin/python", "--solve", "--json", "--", "python", "-c", script)
    assert (fixed(outcome), outcome.json["fix"]["direction"]) == (["core==1.0"], "add")


def test_the_command_need_not_fail_as_the_text_does_and_that_is_said(packages):
    outcome = solve_with("import asr", "asr==1.0", "hub==2.0", error="KeyError: 3")
    assert (fixed(outcome), "is not the error in the text" in outcome.err) == (["hub==1.1"], True)
    assert unsolved(solve_with("import hub", "asr==1.0", "hub==2.0")) == "not-shown"


@pytest.mark.parametrize("requires", [["hub"], ["hub>=2; extra == 'models'"]], ids=["required", "an extra"])
def test_a_change_that_breaks_an_inner_module_is_not_verified(packages, requires):
    files = {
        "zsub/a_crash.py": "import hub, os; os.abort()",
        "zsub/models.py": "import os, hub; assert hub.__version__ >= '2'",
        "zsub/optional.py": "import hub, absent",
    }
    packages.add("zsub", "1.0", requires=requires, files=files)
    outcome = solve(NO_NAME, "asr==1.0", "hub==2.2", "zsub==1.0")
    fix = outcome.json["fix"]
    assert (outcome.code, fix["verified"], fix["breaks"]) == (1, False, ["import zsub.models: AssertionError"])


def test_a_command_that_would_run_elsewhere_is_refused():
    for command in (["env/bin/python", "a.py"], ["uv", "run", "a.py"]):
        outcome = solve("", "hub==1.0", options=["--", *command])
        assert (outcome.code, "would not run in the rebuilt environment" in outcome.err) == (2, True)


def test_a_newer_caller_is_smaller_than_moving_two(packages):
    packages.add("tool", "1.0", requires=["hub"])
    packages.add("tool", "2.0", requires=["hub>=2"])
    assert fixed(solve(NO_NAME, "asr==1.0", "hub==2.2", "tool==2.0")) == ["hub==1.1", "tool==1.0"]
    for version, source in {"1.1": USES, "1.2": "", "1.3": ""}.items():
        packages.add("asr", version, source, requires=["hub"])
    outcome = solve(NO_NAME, "asr==1.0", "hub==2.2", "tool==2.0")
    assert (fixed(outcome), outcome.json["other_fixes"][0]["requirements"]) == (["asr==1.2"], ["hub==1.1", "tool==1.0"])


def test_a_change_that_breaks_another_import_is_not_verified(packages):
    packages.add("tool", "1.0", "import hub; assert not hasattr(hub, 'old')", requires=["hub"])
    packages.add("dead", "1.0", "raise OSError", requires=["hub"])
    outcome = solve(NO_NAME, "asr==1.0", "hub==2.2", "tool==1.0", "dead==1.0")
    fix = outcome.json["fix"]
    assert (outcome.code, fix["verified"], fix["breaks"]) == (1, False, ["import tool: AssertionError"])
    assert "pip install" not in outcome.err


def test_one_fault_behind_another(packages):
    packages.add("codec", "1.0", HAS)
    packages.add("codec", "2.0")
    packages.add("tts", "1.0", f"{USES}\nfrom codec import old", requires=["hub", "codec"])
    assert fixed(solve("", "tts==1.0", "hub==2.0", "codec==2.0")) == ["codec==1.0", "hub==1.1"]


def test_what_comes_with_a_fix_is_for_this_torch(packages):
    packages.add("torch", "2.9.1")
    for version in ("0.9.1", "0.10.0"):
        packages.add("torchcodec", version)
    packages.add("tts", "1.0", "raise KeyError(3)", requires=["torch"])
    packages.add("tts", "2.0", requires=["torch", "torchcodec"])
    assert fixed(solve("", "tts==1.0", "torch==2.9.1")) == ["tts==2.0", "torchcodec==0.9.1"]


def test_a_keyword_is_asked_for_and_the_function_is_not_run(packages):
    fetch = f"def fetch(name):\n    open({str(Path('ran').resolve())!r}, 'w')\n"
    tolerant = "import functools\nown = fetch\nfetch = functools.wraps(own)(lambda *a, token=None: own(*a))"
    for version, source in {"1.0": fetch + tolerant, "1.1": "def fetch(**more): ...", "2.0": fetch}.items():
        packages.add("store", version, source)
    error = traceback("TypeError: fetch() got an unexpected keyword argument 'token'", "hub/__init__.py store.fetch(")
    outcome = solve(error, "hub==2.0", "store==2.0")
    assert (fixed(outcome), Path("ran").exists()) == (["store==1.0"], False)
    assert "The call that failed was not run" in outcome.err


def test_an_error_that_does_not_show_gets_no_fix(packages):
    assert unsolved(solve(NO_NAME, "asr==1.0", "hub==1.0")) == "not-shown"
    packages.add("asr", "1.1", requires=["hub"])
    assert unsolved(solve(NO_NAME, "asr==1.1", "hub==2.0")) == "not-shown"
    other = solve(NO_NAME.replace("'old'", "'new'"), "asr==1.0", "hub==2.0")
    assert (unsolved(other), "fails in another way" in other.err) == ("not-shown", True)
    assert unsolved(solve("KeyError: 3", "asr==1.0", "hub==2.0")) == "no-script"
    never = solve("ImportError: cannot import name 'never' from 'hub'", "hub==2.0")
    assert (unsolved(never), "earlier days" in never.json["solve"]["searched"]) == ("no-fix", True)


def test_what_is_not_listed_is_taken_as_of_its_day_if_need_be(packages):
    packages.add("codec", "1.0", HAS, day=1)
    packages.add("tts", "1.0", "from codec import old as other\nfrom hub import old", requires=["hub", "codec"])
    packages.add("codec", "3.0", "raise OSError", day=31)
    outcome = solve(NO_NAME.replace("asr", "tts"), "tts==1.0", "hub==2.0")
    assert (fixed(outcome), "as of 2020-01-04" in outcome.err) == (["hub==1.1"], True)


def test_a_package_that_broke_itself(packages):
    packages.add("python", "1.0")
    for name, fault in {"tts": "import collections.gone", "vad": "raise KeyError(3)"}.items():
        for version, source in {"1.0": "", "1.1": fault, "1.2": ""}.items():
            packages.add(name, version, source)
        outcome = solve("", f"{name}==1.1", options=["--yes"])
        assert (fixed(outcome), outcome.json["other_fixes"][0]["requirements"]) == ([f"{name}==1.0"], [f"{name}==1.2"])


def test_no_text_of_a_paste_is_run(packages):
    mark = f"open({str(Path('ran').resolve())!r}, 'w')"
    error = traceback(
        "ImportError: cannot import name 'old' from 'hub'",
        "asr/__main__.py import asr",
        "antigravity.py import asr",
        f"asr/__init__.py {USES}; {mark}",
    )
    outcome = solve(error, "asr==1.0", "hub==2.0")
    assert (outcome.json["solve"]["script"], Path("ran").exists()) == ("import asr\n", False)


def test_it_asks_before_a_build_and_before_a_guessed_name(packages):
    packages.add("hub", "1.2", HAS, make=make_sdist)
    declined = solve(NO_NAME, "asr==1.0", "hub==2.0")
    assert (fixed(declined), "--yes: build hub from source" in declined.err) == (["hub==1.1"], True)
    assert fixed(solve(NO_NAME, "asr==1.0", "hub==2.0", options=["--yes"])) == ["hub==1.2"]
    packages.add("tts", "1.0", "import hub")
    missing = traceback("ModuleNotFoundError: No module named 'hub'", "tts/__init__.py import hub")
    assert unsolved(solve(missing, "tts==1.0")) == "no-fix"
    assert fixed(solve(missing, "tts==1.0", options=["--yes"])) == ["hub==2.2"]


def test_a_live_environment_is_left_alone_and_the_command_mends_it(packages, monkeypatch):
    packages.add("numpy", "2.0")
    packages.add("tts", "1.0", USES, requires=["hub", "numpy"])
    monkeypatch.setenv("UV_INDEX_URL", Path("index").resolve().as_uri())
    call(find_uv_bin(), "venv", "env", f"--python={sys.executable}")
    call(find_uv_bin(), "pip", "install", "--python=env/bin/python", "tts")
    files = sorted(Path("env").rglob("*"))
    outcome = harness("doctor", "--stack=env/bin/python", "--solve", "--json")
    assert (fixed(outcome), sorted(Path("env").rglob("*"))) == (["hub==1.1"], files)
    assert (outcome.json["error"]["package"], outcome.json["error"]["caller"]) == ("hub", "tts")
    program, *words = shlex.split(outcome.json["fix"]["command"])
    assert (program, call(find_uv_bin(), *words).code) == ("uv", 0)
    again = harness("doctor", "--stack=env/bin/python", "--solve")
    assert (again.code, "Nothing to fix" in again.out) == (0, True)


def test_an_index_that_cannot_be_reached_is_no_answer(packages):
    write("paste.txt", f"{NO_NAME}\nasr==1.0")
    outcome = harness("doctor", "paste.txt", "--solve", "--json", env={"HARNESS_OFFLINE": "1"})
    assert (outcome.code, outcome.json["fix"]) == (125, None)


@pytest.mark.parametrize(
    ("text", "program"),
    [("$ uv run a.py", "uv add"), ("$ uv pip list", "uv pip"), ("/.cache/pypoetry/a", "poetry add"), ("", "python -m")],
)
def test_the_installer_is_the_one_that_the_paste_shows(text, program):
    assert " ".join(installer_of(text)[:2]) == program


def breakage(name, error, frames, pins, fix):
    return pytest.param(traceback(error, *frames) if error else "", pins.split(), fix, id=name)


@pytest.mark.slow
@pytest.mark.stacks
@pytest.mark.parametrize(
    ("error", "pins", "fix"),
    [
        breakage(
            "NeMo", "", [], (ROOT / "tests/data/environments/nemo-bad.txt").read_text("utf-8"), "huggingface-hub==2.4.0"
        ),
        breakage(
            "SpeechBrain",
            "AttributeError: module 'torchaudio' has no attribute 'list_audio_backends'",
            ["speechbrain/__init__.py from .core import Brain", "speechbrain/utils/torch_audio_backend.py"],
            "speechbrain==1.0.3 torch==2.9.1 torchaudio==2.9.1 requests==2.32.5",
            "speechbrain==1.1.0",
        ),
        breakage(
            "pyannote",
            "AttributeError: module 'torchaudio' has no attribute 'AudioMetaData'",
            ["pyannote/audio/__init__.py from .core.inference import Inference", "pyannote/audio/core/io.py"],
            "pyannote.audio==3.4.0 torch==2.9.1 torchaudio==2.9.1 matplotlib==3.10.7",
            "pyannote-audio==4.0.",
        ),
        breakage(
            "Lightning",
            "ImportError: cannot import name 'get_num_classes' from 'torchmetrics.utilities.data'",
            ["pytorch_lightning/__init__.py from pytorch_lightning import metrics"],
            "python==3.10 pytorch-lightning==1.4.9 torchmetrics==1.2.0 torch==1.13.1 numpy==1.23.5 setuptools==69.5.1",
            "torchmetrics==0.7.3",
        ),
        breakage(
            "faster-whisper",
            "ModuleNotFoundError: No module named 'requests'",
            ["faster_whisper/__init__.py from faster_whisper.audio import decode_audio", "faster_whisper/utils.py"],
            "faster-whisper==1.1.1 huggingface-hub==1.0.1",
            "requests==",
        ),
        breakage(
            "Whisper",
            "ImportError: Numba needs NumPy 2.2 or less. Got NumPy 2.3.",
            ["whisper/__init__.py from .transcribe import transcribe", "numba/__init__.py _ensure_critical_deps()"],
            "openai-whisper==20250625 torch==2.13.0+cpu numba==0.61.2 numpy==2.3.4",
            "numpy==2.2.6",
        ),
    ],
)
def test_real_breakages(error, pins, fix):
    assert any(pin.startswith(fix) for pin in fixed(solve(error, *pins, options=["--yes"])))
