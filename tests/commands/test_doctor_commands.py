"""Runs every command that ``doctor`` prints for the samples, on small stand-ins of their packages."""

import shlex
import shutil
import sys
from pathlib import Path

import pytest
from uv import find_uv_bin

from harness.commands.doctor.facts.history import releases_having
from harness.commands.doctor.facts.wheel import releases_with_wheels
from harness.commands.doctor.kinds.cause import Use
from tests.commands.test_doctor_errors import SAMPLES
from tests.stacks.index_server import serving
from tests.support import call, harness, write

CHECKED = 'def checked(f):\n    return lambda *a, **k: f(*a, **{n: v for n, v in k.items() if n != "use_auth_token"})\n'
DOWNLOAD = "def hf_hub_download(repo, token=None): ...\n"
CORE = "sherpa-onnx-core==1.12.40"
ABORT = "import os; os.abort()"


def hub(index):
    index.add("huggingface-hub", "0.10.1", DOWNLOAD.replace("token", "use_auth_token"))
    decorated = f"import functools\n{CHECKED.replace('lambda', 'functools.wraps(f)(lambda').strip()})\n@checked\n"
    for version, source in {"0.11.0": decorated, "0.36.2": decorated, "1.0.0": "", "1.0.1": ""}.items():
        index.add("huggingface-hub", version, source + DOWNLOAD)
    index.add("speechbrain", "1.0.3", requires=["huggingface-hub"])


def ruamel(index):
    error = "AttributeError(\"'Loader' object has no attribute 'max_depth'\")"
    index.add("pyyaml", "6.0.5")
    index.add("ruamel-yaml", "0.18.17", "def load(): ...", day=1)
    index.add("hyperpyyaml", "1.2.2", "from ruamel_yaml import load", requires=["pyyaml", "ruamel-yaml"], day=2)
    index.add("ruamel-yaml", "0.19.1", f"def load(): raise {error}", day=3)
    return "import hyperpyyaml; hyperpyyaml.load()"


def sherpa(index):
    index.add("sherpa-onnx-core", "1.12.40", files={"sherpa_onnx/lib/libonnxruntime.so": ""})
    error = "ImportError('libonnxruntime.so: cannot open shared object file: No such file or directory')"
    source = f"import os\nif not os.path.isdir(os.path.dirname(__file__) + '/lib'): raise {error}"
    index.add("sherpa-onnx", "1.12.40", source, requires=[CORE])


def nccl(index):
    index.add("torch", "2.11.0", requires=["nvidia-nccl-cu13==2.28.9"])
    index.add("nvidia-nccl-cu13", "2.28.9")


def pip(index):
    for version in ("24.0", "24.1"):
        index.add("pip", version)


def changing(package, good, bad, fault):
    def stock(index):
        index.add(package, good)
        index.add(package, bad, fault)
        return f"import {package}"

    return stock


STAND_INS = {
    "cosyvoice_garbled": (changing("transformers", "4.51.3", "4.53.1", "assert False"), ["transformers 4.53.1"]),
    "cosyvoice_ruamel": (ruamel, ["ruamel-yaml==0.18.17"]),
    "espnet_metadata": (lambda index: None, []),
    "fairseq_omegaconf": (pip, ["pip==24.0"]),
    "funasr_sdpa": (changing("torch", "2.10.0", "2.11.0", "assert False"), ["torch==2.10.0"]),
    "icefall_interop": (changing("torch", "2.0.1", "2.1.0", ABORT), ["torch==2.0.1"]),
    "nccl_cu13": (nccl, ["nvidia-nccl-cu13==2.28.9"]),
    "pyannote_bad_alloc": (changing("torchcodec", "0.7.0", "0.8.0", ABORT), ["torchcodec==0.7.0"]),
    "sherpa_core": (sherpa, [CORE, CORE]),
    "speechbrain_hub": (hub, ["huggingface-hub==0.36.2", "huggingface-hub==0.36.2"]),
}


def follow(command):
    """Run a printed command in the user's environment, and give what it installed, blamed or proved."""
    program, *words = shlex.split(command)
    if program == "python":  # uv stands in for pip, which the index lacks
        done = call(find_uv_bin(), *words[1:])
        assert done.code == 0
        return done.err.split()[-1]
    done = harness(words[0], "--json", *words[1:])
    assert done.code == 0
    if words[0] == "bisect":
        return "{package} {first_bad}".format(**done.json["culprits"][0])
    return " ".join(done.json["fix"]["requirements"])


@pytest.mark.parametrize("name", STAND_INS)
def test_what_is_printed_for_a_sample_works(name, index, monkeypatch):
    stock, expected = STAND_INS[name]
    write("YOUR_SCRIPT.py", (script := stock(index)) or "")
    shutil.copy(SAMPLES / f"{name}.txt", "paste.txt")
    printed = harness("doctor", "paste.txt").out.splitlines()
    commands = [line.strip() for line in printed if line.startswith(("    python ", "    harness "))]
    call(find_uv_bin(), "venv", "env", f"--python={sys.executable}")
    monkeypatch.setenv("VIRTUAL_ENV", str(Path("env").resolve()))
    monkeypatch.setenv("UV_INDEX_URL", Path("index").resolve().as_uri())
    if script:
        call(find_uv_bin(), "pip", "install", script.split()[1].strip(";"))
    assert list(map(follow, commands)) == expected
    assert "pip freeze" not in "\n".join(line for line in printed if ", line " not in line)


@pytest.mark.parametrize(
    ("version", "use", "having"),
    [
        ("1.0", Use("lib", "new"), ">=1.2"),
        ("1.3", Use("lib", "old"), "<1.2"),
        (None, Use("lib", "old"), "<1.2"),
        (None, Use("lib", "brief"), ">=1.1,<1.3"),
        ("1.3", Use("lib.gone"), "<1.1"),
        ("1.3", Use("lib", "Cache", "seen"), "<1.2"),
        ("1.1", Use("lib", "old"), None),
        ("1.1", Use("lib", "never"), None),
    ],
)
def test_which_releases_have_a_name_is_read_from_a_servers_wheels(index, monkeypatch, version, use, having):
    cache = "\nclass Cache:\n    def __init__(self): self.{} = self.seen\n"
    index.add("lib", "1.0", "old = 1" + cache.format("seen"), files={"lib/gone.py": ""})
    index.add("lib", "1.1", "from .a import *" + cache.format("seen"), files={"lib/a.py": "old = brief = 1"})
    index.add("lib", "1.2", "from os import sep as brief, sep as new  # old" + cache.format("count"))
    index.add("lib", "1.3", "def new(): raise SystemExit" + cache.format("count"))
    releases_with_wheels.cache_clear()
    with serving("index") as server:
        monkeypatch.setenv("PIP_INDEX_URL", server.url)
        found = releases_having("lib", version, use)
    assert (found and str(found)) == having


def test_a_name_behind_many_stars_is_there_and_one_in_a_notice_is_not(index):
    files = {"deep/a/__init__.py": "from .b import *", "deep/a/b/__init__.py": "from .c import *"}
    index.add("deep", "1.0", "Model = gone = 1")
    index.add("deep", "2.0", "from .a import *\nLOST = {'gone'}", files={**files, "deep/a/b/c.py": "class Model: ..."})
    assert [str(releases_having("deep", "2.0", Use("deep", name))) for name in ("Model", "gone")] == ["None", "<2.0"]


def test_a_cap_in_the_callers_next_release_is_a_lead(index):
    ruamel(index)
    index.add("hyperpyyaml", "1.2.3", requires=["ruamel.yaml<0.19"])
    error = harness("doctor", SAMPLES / "cosyvoice_ruamel.txt", "--json").json["error"]
    assert (error["settled"], "hyperpyyaml 1.2.3 requires ruamel-yaml<0.19" in error["summary"]) == (False, True)


def test_with_no_index_the_text_alone_is_read(index):
    found = harness("doctor", SAMPLES / "speechbrain_hub.txt", "--json", env={"HARNESS_OFFLINE": "1"}).json
    assert (found["error"]["package"], found["error"]["command"]) == ("huggingface-hub", None)
    assert "wheels were not consulted" in found["remarks"][0]


def test_a_method_is_no_name_of_its_module_and_a_computed_name_is_not_dated(index):
    index.add("arrays", "1.0", "alias = plain = 1")
    index.add("arrays", "1.1", "WARNED = {'alias': 1}\ndef __getattr__(name): return WARNED[name]")
    index.add("arrays", "2.0", "class Array:\n    def plain(self): self.alias = 1")
    assert [str(releases_having("arrays", "2.0", Use("arrays", name))) for name in ("plain", "alias")] == [
        "<1.1",
        "None",
    ]
