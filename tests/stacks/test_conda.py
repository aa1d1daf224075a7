"""Real conda stacks from conda-forge. Locks hold their channel's URL, so each test writes its own."""

import json
import os
from pathlib import Path

import pytest

from harness.common.errors import NotRun
from harness.stacks.conda.channels import subdir
from harness.stacks.conda.settings import CondaSettings
from harness.stacks.files.reading import read_stack
from harness.stacks.installing.build import build
from harness.stacks.installing.live_conda import lock_of_prefix
from harness.stacks.prepare import rebuilt
from tests.support import harness, run, write

ENVIRONMENT = """
channels: [conda-forge]
variables: {{LAB: ours}}
dependencies:
  - python=3.11
  - numpy=1.26.4
  - libblas=*=*openblas
  - pysoundfile=0.11.0
  - libsndfile={}
  - sel(win): pywin32
  - pip:
      - six<1.16
"""
WRITES_MP3 = "import sys, numpy, soundfile; soundfile.write(sys.argv[1] + '/a.mp3', numpy.zeros(9999), 16000)"


def environment(libsndfile):
    return str(write(f"{libsndfile}.yml", ENVIRONMENT.format(libsndfile)))


def packages(found):
    return sorted(map(str, found.lock.pins))


def test_the_users_mirrors_are_used(monkeypatch):
    settings = (
        "channel_alias: https://mirror.invalid\ndefault_channels: [ours]\ncustom_channels: {k2: https://k.invalid}"
    )
    monkeypatch.setenv("CONDARC", str(write("condarc", settings)))
    urls = CondaSettings.load().urls_of(["conda-forge", "defaults", "k2"])
    assert urls == ["https://mirror.invalid/conda-forge", "https://mirror.invalid/ours", "https://k.invalid/k2"]


@pytest.mark.stacks
def test_an_environment_is_built_activated_and_recorded():
    check = "import os, six, sys; assert (os.environ['CONDA_PREFIX'], os.environ['LAB']) == (sys.prefix, 'ours')"
    outcome = run(f"--stack={environment('1.2.2')}", "--", "python", "-c", check)
    (stack,) = outcome.json["stacks"]
    assert (outcome.code, stack["packages"]["six"], stack["conda"]["libsndfile"][:6]) == (0, "1.15.0", "1.2.2=")
    assert stack["libraries"]["blas"].startswith("OpenBLAS")
    assert stack["libraries"]["libsndfile"].startswith("1.2.2")


@pytest.mark.stacks
def test_every_export_of_an_environment_gives_it_again():
    original = rebuilt(read_stack(environment("1.2.2")), print)
    pins, wheel = original.lock.conda_pins, {"name": "six", "version": "1.15.0"}
    conda_lock = [{"manager": "conda", "url": pin.url, "hash": {"sha256": pin.content}} for pin in pins]
    conda_lock = [{**entry, "platform": subdir()} for entry in (*conda_lock, {"manager": "pip", **wheel})]
    places = [*({"conda": pin.url} for pin in pins), {"pypi": "https://files.invalid/six.whl", **wheel}]
    pixi = {"default": {"packages": {subdir(): places}}}
    rows = [f"{pin.package:30} {pin.version:12} {pin.build:20} conda-forge" for pin in pins]
    exports = {
        "conda-lock.yml": f"version: 1\npackage: {json.dumps(conda_lock)}",
        "pixi.lock": f"version: 6\nenvironments: {json.dumps(pixi)}\npackages: {json.dumps(places)}",
        "list.txt": "\n".join([*map(str, pins), "six=1.15.0=pypi_0"]),
        "paste.txt": "\n".join(["It fails with these:", *rows, "six   1.15.0   pypi_0   pypi"]),
    }
    for name, text in exports.items():
        assert packages(rebuilt(read_stack(str(write(name, text))), print)) == packages(original), name
    assert packages(lock_of_prefix("live", build(original, print).python.parent.parent)) == packages(original)

    urls = [f"{pin.url}#{pin.content}" for pin in pins]
    assert rebuilt(read_stack(str(write("explicit", "\n".join(["@EXPLICIT", *urls])))), print).lock.pins == tuple(pins)
    with pytest.raises(NotRun, match="is not the file that was locked"):
        rebuilt(read_stack(str(write("changed", f"@EXPLICIT\n{pins[0].url}#{'0' * 64}"))), print)


@pytest.mark.stacks
def test_a_paste_is_approximated_and_its_own_channel_is_not_asked():
    rows = "python  3.11.9  other_0  https://host.invalid/x\nzstd  1.5.6  other_0\nno-such-thing  1.0  h0_0"
    found = rebuilt(read_stack(str(write("paste", f"I have:\n{rows}"))), print)
    differences = "\n".join(found.differences)
    assert (found.python.series, found.lock.channels, found.lock.wheel_pins) == ("3.11", ("conda-forge",), [])
    assert "cannot supply them: no-such-thing" in differences
    assert "you do not use: https://host.invalid/x" in differences


@pytest.mark.stacks
def test_pixis_manifest_takes_this_platforms_packages():
    manifest = f"""
        [workspace]
        channels = ["conda-forge"]
        platforms = ["{subdir()}"]
        [dependencies]
        python = "3.10.*"
        [target.linux.dependencies]
        python = {{version = "3.11.*", channel = "conda-forge"}}
        [target.win.dependencies]
        pywin32 = "*"
        [pypi-dependencies]
        six = "<1.16"
    """
    found = rebuilt(read_stack(str(write("pixi.toml", manifest.replace("    ", "")))), print)
    assert (found.python.series, list(map(str, found.lock.wheel_pins))) == ("3.11", ["six==1.15.0"])


@pytest.mark.stacks
def test_a_native_package_is_blamed():
    ends = f"--good-env={environment('1.2.2')}", f"--bad-env={environment('1.0.31')}"
    (culprit,) = harness("bisect", "--json", *ends, "--", "python", "-c", WRITES_MP3, "{tmp}").json["culprits"]
    assert (culprit["package"], culprit["first_fixed"]) == ("libsndfile", "1.1.0")


@pytest.mark.stacks
@pytest.mark.slow
def test_diff_blames_a_native_package_of_live_environments():
    stacks = [build(rebuilt(read_stack(environment(version)), print), print) for version in ("1.2.2", "1.0.31")]
    sides = [f"--stack={stack.python}" for stack in stacks]
    answer = harness("diff", "--json", "--blame", *sides, "--", "python", "-c", WRITES_MP3, "{tmp}").json
    assert {"name": "libsndfile", "before": "1.2.2", "after": "1.0.31"} in answer["packages"]
    assert [culprit["package"] for culprit in answer["culprits"]] == ["libsndfile"]


@pytest.mark.stacks
@pytest.mark.slow
def test_a_search_through_torch_keeps_to_its_limit():
    test = "python", "-c", "import torch; torch.nn.RMSNorm"
    span = "--package=torch", "--good=2.14", "--bad=1.7", "--channel=conda-forge", "--cache-limit=4"
    outcome = harness("bisect", "--json", *span, "--", *test, env={"HARNESS_CACHE_DIR": os.path.abspath("cache")})
    (culprit,) = outcome.json["culprits"]
    assert (culprit["last_bad"], culprit["first_fixed"], "of downloads" in outcome.err) == ("2.3.1", "2.4.0", True)
    sizes = {file.lstat().st_ino: file.lstat().st_size for file in Path("cache").rglob("*")}
    assert sum(sizes.values()) < 4e9


@pytest.mark.stacks
def test_doctor_proves_a_fix_in_a_native_package():
    answer = harness(
        "doctor", environment("1.0.31"), "--solve", "--json", "--", "python", "-c", WRITES_MP3, "{tmp}"
    ).json
    assert (answer["fix"]["verified"], answer["fix"]["requirements"][0][:12]) == (True, "libsndfile==")
    assert answer["fix"]["command"].startswith("conda install --channel=conda-forge ")
