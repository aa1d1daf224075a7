"""Real uv installs of small wheels, from a local index that dates them."""

import json
import platform
import signal
import subprocess
import sys
import threading
import zipfile
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest

from harness.commands.bisect.releases import releases_of
from harness.commands.bisect.undeclared import Need, need_in
from tests.local_index import make_sdist
from tests.support import HARNESS, ROOT, call, harness, make_wheel, wait_until, write

SERIES = "{}.{}".format(*sys.version_info)
BROKEN = "raise ValueError('broken')"
IMPORT = ("--", "python", "-c", "import thing")


def bisect(*arguments):
    return harness("bisect", "--json", *arguments)


def found(outcome):
    assert (outcome.code, outcome.json["outcome"]) == (0, "found")
    return [
        (culprit["package"], culprit["last_good"], culprit["first_bad"], culprit["first_fixed"])
        for culprit in outcome.json["culprits"]
    ]


@pytest.mark.parametrize(
    "fault", [BROKEN, "import os; os.abort()", "print('found', 3); exit(1)", "import time; time.sleep(99)"]
)
def test_each_kind_of_failure(index, fault):
    timeout = ["--timeout=3"] if "sleep" in fault else []
    outcome = bisect(*index.line("", "", fault, fault), *timeout, *IMPORT)
    assert found(outcome) == [("thing", "1.1", "1.2", None)]
    assert (outcome.json["culprits"][0]["dates"], outcome.json["stacks_built"]) == (
        {"1.1": "2020-01-02", "1.2": "2020-01-03"},
        4,
    )


def test_the_two_commands_show_both_sides(index):
    outcome = bisect(*index.line("", BROKEN), *IMPORT, "it's {tmp}")
    env = {"PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin", "UV_DEFAULT_INDEX": Path("index").resolve().as_uri()}
    good, bad = (call("sh", "-c", outcome.json["commands"][side], env=env) for side in ("good", "bad"))
    assert (good.code, bad.code, "ValueError: broken" in bad.err) == (0, 1, True)
    assert outcome.json["commands"]["bad"] in Path("harness-out/bisect.md").read_text()


def test_another_failure_or_a_failed_install_hides_the_boundary(index):
    index.line("", "", "raise KeyError('other')")
    index.add("thing", "1.3", requires=["absent"])
    index.add("thing", "1.4", BROKEN)
    outcome = bisect("--package=thing", "--good=1.0", "--bad=1.4", *IMPORT)
    (culprit,) = outcome.json["culprits"]
    assert (outcome.code, outcome.json["outcome"], culprit["last_good"], culprit["first_bad"]) == (
        1,
        "inconclusive",
        "1.1",
        "1.4",
    )
    assert [reason.partition(":")[0] for reason in culprit["untestable"].values()] == [
        "another failure",
        "could not install",
    ]


def test_an_undeclared_need_is_added_as_of_its_day_and_named(index):
    index.add("setuptools", "1.0", day=1)
    index.add("setuptools", "2.0", "raise KeyError('too new')", day=20)
    ends = index.line("import setuptools", "import setuptools", f"import setuptools; {BROKEN}", BROKEN)
    outcome = bisect(*ends, *IMPORT)
    assert found(outcome) == [("thing", "1.1", "1.2", None)]
    assert "setuptools was added beside thing 1.0, 1." in outcome.err
    assert all("setuptools" in command for command in outcome.json["commands"].values())


def test_an_undeclared_need_is_read_behind_a_probes_own_words():
    error = "ModuleNotFoundError: No module named 'pkg_resources'"
    frame = '  File "/env/lib/python3.9/site-packages/torch/torch_version.py", line 3, in <module>'
    log = f"Traceback (most recent call last):\n{frame}\n    from pkg_resources import packaging\n{error}\n"
    failure = SimpleNamespace(reason=f"the trigger fails, but not as an-issue does: {error}", log=log)
    assert need_in(failure, known=()) == Need("torch", "setuptools")


def test_no_need_is_added_that_is_the_failure_or_may_be_a_stranger(index):
    index.add("setuptools", "1.0")
    index.add("private", "1.0")
    outcome = bisect(*index.line("", "import private", "import setuptools", "import setuptools"), *IMPORT)
    (culprit,) = outcome.json["culprits"]
    assert (culprit["first_bad"], list(culprit["untestable"]), outcome.json["remarks"]) == ("1.2", ["1.1"], [])


def test_a_refusal_shows_the_line_that_explains_it(index):
    fault = "print('compiled against API version 0x10'); raise ImportError('failed to import')"
    outcome = harness("bisect", *index.line(fault, fault), *IMPORT)
    assert outcome.out.splitlines()[:3] == [
        "Inconclusive: both ends are bad: ImportError: failed to import",
        "That run also printed:",
        "  compiled against API version 0x10",
    ]


def test_names_that_one_package_lacks_are_one_failure(index):
    ends = index.line("first = second = 1", "first = second = 1", "first = 1", "raise ImportError('thing<1.3')", "")
    outcome = bisect(*ends, "--", "python", "-c", "from thing import first, second")
    assert found(outcome) == [("thing", "1.1", "1.2", None)]
    assert "cannot import name 'second'" in outcome.json["remarks"][0]


def test_two_bare_asserts_are_two_failures(index):
    write("check.py", "import thing\nassert thing.first\nassert thing.second\n")
    ends = index.line(*(f"first, second = {pair}" for pair in ("1, 1", "0, 1", "0, 1", "1, 1", "1, 0")))
    assert found(bisect(*ends, "--", "python", "check.py")) == [("thing", "1.3", "1.4", None)]


def test_lack_of_memory_is_searched_only_when_asked_for(index):
    ends = index.line("", "", "raise MemoryError", "raise MemoryError")
    assert "--match 'out of memory'" in bisect(*ends, *IMPORT).json["reason"]
    assert found(bisect(*ends, "--match=out of memory", *IMPORT)) == [("thing", "1.1", "1.2", None)]


@pytest.mark.parametrize(
    "versions",
    [
        ("1.0", "1.1", "1.2+gd4e5f6", "1.3"),
        ("1.0+gabc", "1.1", "1.1+gfff", "1.1+g111"),
        ("1.0", "1.1+gb", "1.1+ga", "1.2"),
    ],
)
def test_releases_with_a_commit_in_their_version_are_tested(index, versions):
    for position, version in enumerate(versions):
        index.add("thing", version, BROKEN if position >= 2 else "")
    outcome = bisect("--package=thing", f"--good={versions[0]}", f"--bad={versions[-1]}", *IMPORT)
    assert found(outcome) == [("thing", versions[1], versions[2], None)]


def test_a_release_with_only_an_sdist_is_built_and_a_yanked_one_is_marked(index):
    compiled = f"py3-none-linux_{platform.machine()}"
    index.add("thing", "1.0", tag=compiled)
    index.add("thing", "1.1", BROKEN, make=make_sdist, mark="data-yanked")
    index.add("thing", "1.2", BROKEN, tag=compiled)
    outcome = bisect("--package=thing", "--good=1.0", "--bad=1.2", *IMPORT)
    assert (found(outcome), outcome.json["culprits"][0]["yanked"]) == ([("thing", "1.0", "1.1", None)], ["1.1"])
    assert "first bad 1.1 (2020-01-02, yanked)" in outcome.err


def test_releases_that_cannot_be_tested_are_named_in_a_range(index):
    index.add("numba", "1.0")
    index.add("numba", "1.1", make=make_sdist)
    index.add("numba", "1.2", tag="py3-none-win_amd64")
    index.add("numba", "1.3+cu118")
    index.add("numba", "1.4", BROKEN)
    outcome = bisect("--package=numba", "--good=1.0", "--bad=1.4", "--", "python", "-c", "import numba")
    assert (outcome.code, list(outcome.json["culprits"][0]["untestable"])) == (1, ["1.1", "1.2", "1.3+cu118"])


def test_between_ends_of_two_builds_either_build_is_taken(index):
    for version in ("1.0+cu117", "1.1+cu117", "1.1+cpu", "1.2+cu117", "1.2+cu121", "1.3+cu121"):
        index.add("thing", version)
    releases = releases_of("thing", ["1.0+cu117", "1.3+cu121"])
    assert [str(release.version) for release in releases] == ["1.0+cu117", "1.1+cu117", "1.2+cu121", "1.3+cu121"]


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("os.close(os.open('model.pt', os.O_CREAT | os.O_EXCL))", "passed at first"),
        ("os.path.exists('model.pt') or (__import__('thing'), open('model.pt', 'w'))", "both ends are good"),
    ],
    ids=["it fails on what it left", "it skips the work"],
)
def test_a_script_that_keeps_state_gets_a_hint(index, script, words):
    outcome = bisect(*index.line("", "", BROKEN), "--repeats=3", "--", "python", "-c", f"import os; {script}")
    assert (outcome.code, outcome.json["culprits"], words in outcome.json["reason"]) == (1, [], True)
    assert "changed meanwhile: model.pt. Have it write under {tmp}" in outcome.json["remarks"][-1]


def test_a_module_that_a_release_loses_is_no_typo(index):
    for minor in range(3):
        wheel = index.add("thing", f"1.{minor}")
        if minor < 2:
            with zipfile.ZipFile(wheel, "a") as archive:
                archive.writestr("tool.py", "")
    outcome = bisect("--package=thing", "--good=1.0", "--bad=1.2", "--", "python", "-m", "tool")
    assert found(outcome) == [("thing", "1.1", "1.2", None)]


def test_fixes_and_a_missing_good_end(index):
    index.line("", "", BROKEN, BROKEN, BROKEN, BROKEN, "", "", "")
    assert found(bisect("--package=thing", "--bad=1.3", "--find-fix", *IMPORT)) == [("thing", "1.1", "1.2", "1.6")]
    assert found(bisect("--package=thing", "--bad=1.3", "--good=1.8", *IMPORT)) == [("thing", None, None, "1.6")]


def test_the_rest_is_held_still_and_what_must_move_is_checked(index):
    for minor in range(4):
        index.add("other", f"1.{minor}", BROKEN if minor else "")
        index.add("base", f"1.{minor}", "raise KeyError('base')" if minor >= 2 else "")
        index.add("thing", f"1.{minor}", "import other, base", requires=["other", f"base>=1.{minor // 3 * 3}"])
    outcome = bisect("--package=thing", "--good=1.0", "--bad=1.3", *IMPORT)
    assert found(outcome) == [("base", "1.1", "1.2", None)]
    assert "comes with thing 1.3" in outcome.json["remarks"][0]
    assert 0 < outcome.json["stacks_confirming"] < outcome.json["stacks_built"]


def test_the_python_moves_where_wheels_run_out(index):
    for minor, python in enumerate(("py3", "py3", "cp38")):
        index.add("thing", f"1.{minor}", BROKEN if minor == 2 else "", tag=f"{python}-none-any")
    outcome = bisect("--package=thing", "--good=1.0", "--bad=1.2", f"--python={SERIES}", *IMPORT)
    assert found(outcome) == [("thing", "1.1", "1.2", None)]
    assert {"package": "python", "before": SERIES, "after": "3.8"} in outcome.json["changes"]


def test_two_dates_find_a_transitive_package(index):
    for minor in range(6):
        index.add("thing", f"1.{minor}", "import deep", requires=["deep", "idle"])
        index.add("idle", f"1.{minor}")
        index.add("deep", f"1.{minor}", BROKEN if minor in (3, 4) else "")
    dates = ("--bad=2020-01-05", "--with=thing", "--find-fix", *IMPORT)
    assert found(bisect("--good=2020-01-01", *dates)) == [("deep", "1.2", "1.3", "1.5")]


def test_packages_that_move_in_step_are_searched_together(index):
    for minor in range(6):
        index.add("base", f"1.{minor}")
        check = "import base\nif base.__version__ != __version__: raise ImportError\n"
        index.add("thing", f"1.{minor}", check + BROKEN * (minor >= 3), requires=[f"base==1.{minor}"])
    outcome = bisect("--good=2020-01-01", "--bad=2020-01-06", "--with=thing", *IMPORT)
    assert (found(outcome), outcome.json["culprits"][0]["moves_with"]) == ([("base", "1.2", "1.3", None)], ["thing"])


def test_a_release_that_is_bad_only_beside_the_packages_of_its_day(index):
    for minor in range(4):
        index.add("deep", f"1.{minor}", BROKEN * (minor >= 2))
        index.add("thing", f"1.{minor}", "import deep", requires=["deep"])
    assert found(bisect("--package=thing", "--bad=1.3", "--repeats=3", *IMPORT)) == [("deep", "1.1", "1.2", None)]


def test_the_pythons_between_two_environments_are_searched(index):
    index.add("numba", "1.0", "import sys; assert sys.version_info < (3, 10)")
    good, bad = (write(f"{minor}.txt", f"Python version: 3.{minor}\nnumba==1.0\n") for minor in (8, 11))
    outcome = bisect(f"--good-env={good}", f"--bad-env={bad}", "--", "python", "-c", "import numba")
    assert found(outcome) == [("python", "3.9", "3.10", None)]


def test_an_end_that_was_rebuilt_otherwise_is_told_even_with_no_answer(index):
    index.line("", "", BROKEN)
    good, bad = write("good.txt", "thing==1.0"), write("bad.txt", "thing==1.1.5")
    assert "nearest:bad.txt" in bisect(f"--good-env={good}", f"--bad-env={bad}", *IMPORT).json["reason"]
    outcome = bisect(f"--good-env={good}", f"--bad-env=nearest:{bad}", "--repeats=2", *IMPORT)
    assert (outcome.code, "1.1.5 in the original" in outcome.json["remarks"][-1]) == (1, True)


def test_a_pass_on_another_target_does_not_make_a_release_good(index):
    scalar = "import os\nif os.environ.get('ATEN_CPU_CAPABILITY'): "
    ends, targets = index.line("", f"{scalar}exit(125)", scalar + BROKEN), ("--target=cpu", "--target=cpu-scalar")
    (culprit,) = bisect(*ends, *targets, *IMPORT).json["culprits"]
    assert (culprit["last_good"], "did not run on cpu-scalar" in culprit["untestable"]["1.1"]) == ("1.0", True)
    assert "good end cannot be tested" in bisect(*ends, "--good=1.1", *targets, *IMPORT).json["reason"]


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), SimpleHTTPRequestHandler) as serving:
        threading.Thread(target=serving.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{serving.server_port}"
        serving.shutdown()


def test_a_corrupt_wheel_is_one_untestable_release(index, server, monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", f"{server}/index")
    ends = index.line("", "", "", BROKEN, BROKEN)
    Path("index/thing/thing-1.2-py3-none-any.whl").write_bytes(b"no ZIP")
    assert list(bisect(*ends, *IMPORT).json["culprits"][0]["untestable"]) == ["1.2"]


def test_two_urls_of_one_version_are_two_stacks(server):
    for folder, source, code in (("a", "", 0), ("b", BROKEN, 1)):
        url = f"{server}/{folder}/{make_wheel(folder, 'thing', '1.0', source).name}"
        assert harness("run", f"--stack=python={SERIES}", f"--with=thing @ {url}", *IMPORT).code == code


def test_a_container_that_does_not_start_and_a_test_that_does_not_import():
    write("test_it.py", "import os\nassert os.environ['LEVEL'] == '0'\ndef test_it(): pass")
    stacks = [f"--stack={prefix} {sys.executable}" for prefix in ("env LEVEL=0", "false", "env LEVEL=1")]
    (culprit,) = bisect(*stacks, "--", "python", "-m", "pytest", "test_it.py::test_it").json["culprits"]
    assert list(culprit["untestable"]) == [f"false {sys.executable}"]


def test_two_environments_whose_pair_metadata_forbids(index):
    for minor in range(4):
        check = "import numpy; assert numpy.__version__ < '1.3', 'too new'" if minor >= 2 else ""
        index.add("thing", f"1.{minor}", check, requires=["numpy<1.3"])
        index.add("numpy", f"1.{minor}")
        index.add("idle", f"1.{minor}")
    good, bad = (write(f"{minor}.txt", f"thing==1.{minor}\nnumpy==1.{minor}\nidle==1.{minor}\n") for minor in (0, 3))
    outcome = bisect(f"--good-env={good}", f"--bad-env={bad}", *IMPORT)
    assert found(outcome) == [("numpy", "1.2", "1.3", None), ("thing", "1.1", "1.2", None)]
    assert all(words in " ".join(outcome.json["remarks"]) for words in ("It takes numpy and thing", "metadata forbids"))


@pytest.mark.parametrize(
    "versions",
    [["2.4+cpu", "2.4+cu118", "2.4+cu121", "2.4+cu124"], [f"3.0.dev2020010{day}+cpu" for day in range(1, 5)]],
)
def test_cuda_builds_and_nightlies(index, versions, monkeypatch):
    index.add("torch", "2.4")
    for position, version in enumerate(versions):
        folder = f"whl/{'nightly/' * ('dev' in version)}{version.partition('+')[2]}/torch"
        make_wheel(folder, "torch", version, BROKEN if position >= 2 else "")
        write(f"{folder}/index.html", "".join(f'<a href="{wheel.name}">x</a>' for wheel in Path(folder).glob("*.whl")))
    monkeypatch.setenv("HARNESS_TORCH_INDEX", Path("whl").resolve().as_uri())
    outcome = bisect(
        "--package=torch", f"--good={versions[0]}", f"--bad={versions[-1]}", "--", "python", "-c", "import torch"
    )
    assert found(outcome) == [("torch", versions[1], versions[2], None)]


def test_a_list_of_stacks():
    stacks = [f"env LEVEL={level} {sys.executable}" for level in range(4)]
    outcome = bisect(
        *(f"--stack={stack}" for stack in stacks), "--", "python", "-c", "import os; assert os.environ['LEVEL'] < '2'"
    )
    assert found(outcome) == [("stack", stacks[1], stacks[2], None)]


# Counts the runs, so that chance is the same in every test run.
COUNTING = "import random; log = open('runs', 'a+'); log.write('x'); chance = random.Random(log.tell()); log.close()\n"


def test_a_flaky_failure_with_two_signatures(index):
    flaky = COUNTING + "roll = chance.random()\nassert roll > 0.3, 'one way'\nif roll < 0.5: raise KeyError('another')"
    outcome = bisect(*index.line("", "", flaky, flaky), *IMPORT)
    assert found(outcome) == [("thing", "1.1", "1.2", None)]
    assert (len(outcome.json["signatures"]), outcome.json["culprits"][0]["failure_rate"] < 1) == (2, True)
    assert "Confidence: 99." in outcome.err
    assert "may keep state between runs" in outcome.err


def test_a_second_form_of_the_failure_that_the_bad_end_shows_late(index):
    late = "log = open('late', 'a+'); log.write('x')\nif log.tell() > 4: raise KeyError('another')\n" + BROKEN
    outcome = bisect(*index.line("", "raise KeyError('another')", late), *IMPORT)
    assert found(outcome) == [("thing", "1.0", "1.1", None)]


def test_a_noisy_metric(index):
    sources = [COUNTING + f"print('WER 99.0', 'WER', chance.gauss({mean}, 0.1))" for mean in (5, 5, 6, 6)]
    ends = index.line(*sources)
    assert found(bisect(*ends, r"--metric=WER (\S+)", *IMPORT)) == [("thing", "1.1", "1.2", None)]
    assert "within --tolerance" in bisect(*ends, r"--metric=WER (\S+)", "--tolerance=0.3", *IMPORT).json["reason"]
    assert (
        "do not differ beyond their noise"
        in bisect(*ends[:2], "--bad=1.1", r"--metric=WER (\S+)", *IMPORT).json["reason"]
    )


def test_resuming_repeats_no_run_and_the_cache_stays_small(index):
    waits = "import os, time\nwhile not os.path.exists('go'): open('waiting', 'w'); time.sleep(0.05)"
    arguments = ["bisect", "--json", "--cache-limit=0", *index.line("", waits, BROKEN), *IMPORT]
    with subprocess.Popen([*HARNESS, *arguments]) as first:
        wait_until(Path("waiting").exists)
        first.send_signal(signal.SIGKILL)
    Path("go").touch()
    resumed, whole = harness(*arguments), harness(*arguments)
    assert found(resumed) == found(whole) == [("thing", "1.1", "1.2", None)]
    assert whole.json["runs"] - resumed.json["runs"] == 4  # the good end once, and the bad end three times
    assert len([path for path in Path("cache/bisect").iterdir() if path.is_dir()]) == 1


def test_a_search_that_another_version_left_starts_afresh_and_says_so(index):
    old_log = write(
        "cache/searches/0123456789abcdef.jsonl", '{"step": "4d418db4f6ac6d4a", "results": [], "format": 1}\n'
    )
    outcome = bisect(*index.line("", BROKEN), *IMPORT)
    assert (found(outcome), old_log.exists()) == ([("thing", "1.0", "1.1", None)], False)
    assert "starting afresh, since another version of the harness" in outcome.err


def test_no_run_is_reused_across_an_edit_of_what_the_test_imports(index):
    waits = "import os, time\nwhile not os.path.exists('go'): open('waiting', 'w'); time.sleep(0.05)"
    write("recipe/check.py", "import thing\nassert thing.__version__ != '1.2'")
    arguments = ["bisect", "--repeats=2", *index.line("", waits, ""), "--", "python", "-m", "recipe.check"]
    with subprocess.Popen([*HARNESS, *arguments]) as first:
        wait_until(Path("waiting").exists)
        first.send_signal(signal.SIGKILL)
    Path("go").touch()
    write("recipe/check.py", "import thing")
    assert "both ends are good" in harness(*arguments).out


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (["--good=1.0", "--bad=1.1", "--repeats=2", *IMPORT], 1, "both ends are good"),
        (["--good=1.2", "--bad=1.3", *IMPORT], 1, "both ends are bad"),
        (["--good=1.3", "--bad=1.0", *IMPORT], 1, "perhaps they are swapped"),
        (["--good=1.0", "--bad=1.3", "--match=nothing", *IMPORT], 1, "--match does not match"),
        (["--good=1.0.5", "--bad=1.3", *IMPORT], 2, "1.0.5 is not a release"),
        (["--good=1.0", "--bad=1.3", "--tolerance=0.1", *IMPORT], 2, "goes with --metric"),
        (["--good=soon", "--bad=1.3", *IMPORT], 2, "is no version"),
        (["--good=1.0", "--bad=1.3", "--", "absent"], 2, "command not found"),
        (["--good=1.0", "--bad=1.3", "--", "python", "absent.py"], 2, "can't open file"),
        (["--good=1.0", "--bad=1.3"], 2, "say what to run"),
        (["--package=absent", "--bad=1.3", *IMPORT], 2, "a package called 'absent'"),
    ],
)
def test_what_cannot_be_searched_says_why(index, arguments, code, words):
    index.line("", "", BROKEN, BROKEN)
    outcome = bisect("--package=thing", *arguments)
    assert (outcome.code, words in outcome.err, words in json.dumps(outcome.json)) == (code, True, True)


def test_git_bisect_run_on_a_package_built_from_its_checkout():
    def git(*arguments):
        return call("git", "-c", "user.name=test", "-c", "user.email=test", *arguments, cwd="repo")

    project = '[build-system]\nrequires = ["hatchling"]\nbuild-backend = "hatchling.build"\n'
    project += '[project]\nname = "thing"\nversion = "1"'
    Path("repo").mkdir()
    git("init")
    for number in range(6):
        write("repo/pyproject.toml", "not TOML" if number == 2 else project)
        write("repo/src/thing/__init__.py", f"# {number}\n{BROKEN if number >= 4 else ''}")
        git("add", ".")
        git("commit", "-m", f"commit {number}")
    git("bisect", "start", "HEAD", "HEAD~5")
    outcome = git("bisect", "run", *HARNESS, "run", f"--stack=python={SERIES}", "--with=.", "--out=../out", *IMPORT)
    assert "is the first bad commit" in outcome.out
    assert git("log", "-1", "--format=%s", "refs/bisect/bad").out.strip() == "commit 4"
    assert "# skip:" in git("bisect", "log").out


def test_through_nox(index):
    arguments = ["--json", f"--out={Path.cwd()}", *index.line("", BROKEN), *IMPORT]
    outcome = call(sys.executable, "-m", "nox", "-f", ROOT / "noxfile.py", "-s", "bisect", "--", *arguments)
    assert found(outcome) == [("thing", "1.0", "1.1", None)]
