"""Merging runs, and what the report concludes across stacks."""

import random

import pytest

from harness.common.records.result import Result
from harness.common.records.signature import Failure, Signature
from harness.report.merge import merged
from harness.report.overview import Overview
from harness.report.recommend import install_command
from harness.report.rendering import COMMENT_LIMIT, as_markdown
from tests.made_up import check, probe, shard, stack, suite

PARTIAL = {"selection": ["-k", "a"]}


def overview(*runs):
    return Overview(merged(runs))


def statuses(summary):
    return [result.status for result in summary.run.results]


@pytest.mark.parametrize(
    ("later", "verdict", "note"),
    [
        ({}, "works", "cleared 1 earlier failure: test_it.py::a on cpu"),
        ({"depth": "deep"}, "works", "cleared 1 earlier failure"),
        (PARTIAL, "broken", "so the failures stand: test_it.py::a on cpu"),
        ({"depth": "quick"}, "broken", "so the failures stand"),
        ({"seed": 1}, "broken", "so the failures stand"),
        ({"ended": False}, "broken", "cut short"),
        ({"day": 1}, "broken", "so the failures stand"),
    ],
)
def test_only_a_run_as_thorough_clears_a_failure(later, verdict, note):
    (summary,) = merged([stack("s", check("a", "error")), stack("s", check("a"), **{"day": 2, **later})])
    assert summary.verdict == verdict
    assert note in " ".join(summary.notes)


def test_two_partial_reruns_do_not_hide_a_full_runs_failure():
    reruns = [stack("s", check("a", status), day=day, **PARTIAL) for day, status in ((2, "crash"), (3, "pass"))]
    assert statuses(merged([stack("s", check("a", "error")), *reruns])[0]) == ["crash"]
    assert statuses(merged(reruns)[0]) == ["pass"]


def test_a_later_failure_wins_and_reruns_as_its_own_run_did():
    full = stack("s", check("a"), check("b"), check("c"))
    (summary,) = merged([full, stack("s", check("a", "error"), check("b", "not-run"), day=2, seed=7, **PARTIAL)])
    assert (summary.verdict, statuses(summary)) == ("broken", ["error", "pass", "pass"])
    assert "--seed=7" in summary.causes[0].rerun


@pytest.mark.parametrize(("later", "verdict"), [({}, "works"), (PARTIAL, "broken")])
def test_a_failure_to_collect_is_cleared_by_its_absence_from_a_whole_run(later, verdict):
    broken = Result("test_b.py", "cpu", "collection").failing(Failure(Signature("error", "E"), "E"))
    runs = [stack("s", check("a"), unplanned=[broken]), stack("s", check("a"), day=2, **later)]
    assert merged(runs)[0].verdict == verdict


def test_hardware_packages_and_injected_faults_stay_apart():
    runs = [stack("s", check("a"), gpu=gpu) for gpu in ("A100", "V100", "V100")]
    runs += [stack("s", check("a"), versions={"torch": version}) for version in ("2.0.0", "2.1.0")]
    summaries = merged([*runs, stack("s", check("a"), injected="f.py:f")])
    assert [summary.title for summary in summaries] == [
        *("s (A100)", "s (V100)", "s (no GPU, torch 2.0.0)", "s (no GPU, torch 2.1.0)", "s (injected fault)")
    ]
    assert not summaries[1].parts


@pytest.mark.parametrize(("key", "words"), [("suite", "cases and fixtures"), ("own_files", "your own cases")])
def test_different_cases_warn(key, words):
    first = stack("s", check("a"), **{key: "aaa"})
    assert not overview(first, stack("t", check("a"), **{key: "aaa"})).warnings
    for name in "st":
        (warning,) = overview(first, stack(name, check("a"), day=2, **{key: "bbb"})).warnings
        assert words in warning
        assert f"aaa in s; bbb in {name}" in warning


@pytest.mark.parametrize(
    ("result", "options", "verdict"),
    [
        (check("a"), PARTIAL, "works (partial run)"),
        (check("a"), {"selection": ["--", "true"]}, "works (one command)"),
        (check("a"), {"injected": "f.py:f"}, "works (injected fault)"),
        (probe("numba-list-grid", "not-affected"), {}, "works (probes only)"),
        (check("a"), {"ended": False}, "not-run"),
        (check("a", "flaky"), {}, "broken"),
    ],
)
def test_what_is_never_recommended(result, options, verdict):
    report = overview(stack("new", result, versions={"torch": "2.10.0"}, **options), stack("old", check("a")))
    assert [pick.summary.title for pick in report.picks] == ["old"]
    assert f"| **{verdict}**" in as_markdown(report)


def test_a_stack_is_recommended_for_k2_only_where_k2_ran():
    on_gpu, probed = check("a", target="cuda:0"), probe("torch-numpy-2", "not-affected")
    report = overview(
        stack("k2-on-cpu-only", on_gpu, probed, check("k2-loss"), gpu="A100", versions={"torch": "2.10.0", "k2": "1"}),
        stack("k2-on-gpu", check("k2-loss", target="cuda:0"), gpu="A100", versions={"torch": "2.9.0"}),
        stack("k2-on-stand-in", check("a"), check("k2-loss", target="cpu-scalar"), versions={"torch": "2.8.0"}),
        stack("caveats", check("k2-loss"), probe("torch-numpy-2", "affected"), versions={"torch": "2.11.0"}),
        stack("noted", check("k2-loss"), probe("numba-list-grid", "affected", note=True)),
    )
    assert [(pick.heading.removeprefix("Newest that works "), pick.summary.title) for pick in report.picks] == [
        ("on A100", "k2-on-cpu-only"),
        ("with k2 on A100", "k2-on-gpu"),
        ("with k2 on a CPU", "k2-on-cpu-only"),
    ]
    assert [pick.remarks for pick in report.picks[::2]] == [
        ["k2 did not run on it."],
        ["Newer, with caveats: caveats."],
    ]
    assert overview(stack("stand-in", check("a"), check("k2-loss", target="cpu-scalar"))).picks[0].with_k2 is False


def test_a_stack_is_not_preferred_for_lacking_a_caveat_that_nothing_looked_for():
    newer = stack("newer", check("a"), probe("torch-numpy-2", "affected"), versions={"torch": "2.11.0"})
    report = overview(stack("never-probed", check("a"), versions={"torch": "2.10.0"}), newer)
    assert [pick.summary.title for pick in report.picks] == ["newer"]


def test_a_recommendation_says_where_the_same_packages_are_broken():
    (pick,) = overview(stack("s", check("a")), stack("s", check("a", "crash", target="cuda:0"), gpu="H100")).picks
    assert "The same packages are broken in: s (H100)." in pick.remarks


def test_known_issues_by_version():
    measured = {"0.55.2": "not-affected", "0.56.0": "affected", "0.9.0": "not-run"}
    gpu_only = probe("k2-top-sort-cuda12", "not-run", target="cuda:0", why="no GPU")
    runs = [
        stack(version, probe("numba-list-grid", status, why="why"), gpu_only, versions={"numba": version})
        for version, status in measured.items()
    ]
    injected = stack("i", probe("numba-list-grid", "affected"), versions={"numba": "0.55.2"}, injected="f.py:f")
    report = overview(*runs, injected)
    grid, top_sort = report.known_issues
    assert [(cell.versions, cell.label) for cell in grid.strip] == [
        ("0.9.0", "untested"),
        ("0.55.2", "measured good"),
        ("0.56.0", "measured affected"),
    ]
    assert [cell.label for cell in top_sort.strip] == [
        *("reported good", "reported affected", "inferred affected", "inferred good")
    ]
    markdown = as_markdown(report)
    assert "| numba 0.56.0 | numba 0.55.2 |" in markdown
    assert r"| **not-run**: no GPU. Catalogue: k2-cuda\>=12.0,\<=12.1.1 (reported)" in markdown


def timed(name, torch, slow=None, *, everywhere=1.0, scatter=0.05, day=1, **options):
    draw = random.Random(f"{name} {day}")
    results = [
        check(
            f"{stage}{at}",
            stage=stage,
            seconds=everywhere * (3 if stage == slow else 1) * draw.lognormvariate(0, scatter),
        )
        for stage in "abcdefgh"
        for at in range(3)
    ]
    return stack(name, *results, versions={"torch": torch}, day=day, **options)


@pytest.mark.parametrize(
    ("options", "flagged"),
    [
        ({"slow": "c"}, ["c"]),
        ({"slow": "c", "everywhere": 2}, ["c"]),
        ({}, []),
        ({"everywhere": 3}, []),
        ({"slow": "c", "scatter": 0.8}, []),
        ({"slow": "c", "cpu": "another CPU"}, []),
        ({"slow": "c", "gpu": "A100"}, []),
        ({"slow": "c", "depth": "deep"}, []),
        ({"slow": "c", "suite": "another"}, []),
    ],
)
def test_slowdowns_need_like_runs_and_must_exceed_their_noise(options, flagged):
    report = overview(timed("old", "1.0"), timed("new", "2.0", **options))
    assert [(slowdown.summary.title, slowdown.stage) for slowdown in report.slowdowns] == [
        ("new", stage) for stage in flagged
    ]


def test_a_slowdown_throughout_is_flagged_once_it_repeats():
    again = [timed("new", "2.0", everywhere=3, day=day) for day in (1, 2)]
    assert len(overview(timed("old", "1.0"), *again).slowdowns) == 8


def sized(name, torch, mebibytes, *, field="host_bytes", target="cpu", **options):
    results = [check(stage, target=target, **{field: size * 2**20}) for stage, size in (("a", 50), ("b", mebibytes))]
    return stack(name, *results, versions={"torch": torch}, **options)


@pytest.mark.parametrize(
    ("before", "after", "options", "is_flagged"),
    [
        (200, 400, {}, True),
        (0, 100, {}, True),
        (10, 60, {}, False),
        (1000, 1200, {}, False),
        (400, 200, {}, False),
        (200, 400, {"target": "cpu-scalar"}, False),
        (100, 120, {"field": "device_bytes", "target": "cuda:0", "gpu": "A100"}, True),
        (100, 105, {"field": "device_bytes", "target": "cuda:0", "gpu": "A100"}, False),
        (100, 200, {"field": "device_bytes", "target": "cuda:0", "gpu": "Null GPU (stand-in)"}, False),
    ],
)
def test_memory_growth_must_exceed_its_noise(before, after, options, is_flagged):
    report = overview(sized("old", "1.0", before, **options), sized("new", "2.0", after, **options))
    found = [
        (growth.summary.title, growth.stage, growth.before / 2**20, growth.after / 2**20)
        for growth in report.memory_growth
    ]
    assert found == ([("new", "b", before, after)] if is_flagged else [])
    assert ("More memory" in as_markdown(report)) == is_flagged


def test_memory_is_not_compared_with_a_run_that_did_not_measure_it():
    unmeasured = stack("old", check("a"), check("b"), versions={"torch": "1.0"})
    assert overview(unmeasured, sized("new", "2.0", 900)).memory_growth == []


def test_the_markdown_fits_a_comment_and_says_what_it_leaves_out():
    failures = [check(f"c{at}", "error", why=f"{at} " + "long " * 300) for at in range(40)]
    markdown = as_markdown(overview(*(stack(f"s{at} " + "*" * 200, *failures) for at in range(40))))
    assert len(markdown.encode()) <= COMMENT_LIMIT
    assert "And 40 more. `harness report`" in markdown
    assert markdown.endswith("</details>\n")


def test_a_gpu_is_recommended_only_where_a_check_passed_on_it():
    no_code = check("a", "not-run", target="cuda:1", why="no code for it")
    starved = check("b", "not-run", target="cuda:0", why="out of memory")
    only_a_probe = probe("cuda-masked-write", "not-affected", target="cuda:1")
    run = stack("s", check("a"), check("a", target="cuda:0"), no_code, starved, only_a_probe, gpu="A100")
    run.header.machine["gpus"].append({"name": "RTX 5090", "capability": "12.0"})
    on_gpu, on_cpu = Overview(merged([run])).picks
    assert (on_gpu.hardware, on_cpu.hardware) == ("a CPU, A100", "a CPU")
    assert "Not all run, for lack of memory or disk: b." in on_gpu.remarks


def test_a_failure_that_a_release_rewords_is_one_cause():
    reasons = {"old": "no such name", "new": "no such name. Did you mean another?", "other": "out of range"}
    report = overview(*(stack(name, check("a", "error", why=why)) for name, why in reasons.items()))
    assert [[summary.title for summary, _ in cause.failures] for cause in report.causes] == [["old", "new"], ["other"]]


def test_one_more_pass_of_the_same_code_does_not_clear_a_flaky_case():
    flaky = stack("s", check("a", "flaky"))
    assert merged([flaky, stack("s", check("a"), day=2)])[0].verdict == "broken"
    assert merged([flaky, stack("s", check("a"), day=2, own_files="mended")])[0].verdict == "works"


def test_a_pass_of_older_code_does_not_stand_for_a_case_that_no_longer_runs():
    runs = [stack("s", check("a")), stack("s", check("a", "not-run"), day=2, own_files="edited")]
    assert statuses(merged(runs)[0]) == ["not-run"]


def test_a_failing_test_is_cleared_only_by_passing_under_the_same_command():
    failing = suite("s", {"a": "wrong", "b": "pass"})
    for later in (stack("s", check("a"), day=2), suite("s", {"b": "pass"}, day=2), suite("s", {"a": "not-run"}, day=2)):
        assert merged([failing, later])[0].run.finished["test_it.py::a", "cpu"].failed
    assert merged([failing, suite("s", {"a": "pass"}, day=2)])[0].status == "works"


def test_a_suites_file_that_did_not_load_is_cleared_once_its_tests_run():
    runs = [suite("s", {"Class": "no such module"}), suite("s", {"Class::a": "pass"}, day=2)]
    assert merged(runs)[0].status == "works"


def test_shards_are_partial_until_together_they_are_the_whole_suite():
    first, second = shard("s", check("a"), of=2), shard("s", check("b"), of=2, day=2)
    alone = overview(first)
    assert (alone.stacks[0].verdict, alone.picks) == ("works (partial run)", [])
    assert "This is 1 of the suite's 2 cases." in alone.stacks[0].notes
    assert [pick.summary.verdict for pick in overview(first, second).picks] == ["works"]
    for other in (
        shard("s", check("a"), of=2, day=2),
        shard("s", check("b"), of=2, day=2, depth="quick"),
        shard("s", check("b"), of=2, day=2, ended=False),
        stack("s", check("a", target="cpu+bf16"), day=2, selection=["--target=bf16"]),
    ):
        assert overview(first, other).picks == []


def test_a_shard_clears_only_the_failures_of_a_shard_that_it_repeats():
    passing = shard("s", check("a"), of=2, day=2)
    assert merged([stack("s", check("a", "error"), check("b")), passing])[0].status == "broken"
    assert merged([shard("s", check("a", "error"), of=2), passing])[0].status == "works"


def test_a_stage_that_ran_only_on_the_cpu_of_a_stack_with_a_gpu_is_named():
    results = [check("a"), check("a", target="cuda:0"), check("b"), check("b", "not-run", target="cuda:0"), check("c")]
    report = overview(stack("s", *results, gpu="A100"))
    assert "Stages that did not run on the GPU, but only on the CPU: b." in report.stacks[0].notes
    assert "Not run on this GPU: b." in report.picks[0].remarks
    assert overview(stack("s", *results[2:])).stacks[0].stages_on_cpu_only == []


def test_no_index_is_asked_for_a_k2_that_was_built_from_source():
    version = "1.24.4.dev20250101+cpu.torch2.0.0"
    lock = [f"k2=={version} (built from source at commit a741ae88, 0123456789ab)"]
    report = overview(stack("s", check("a"), versions={"k2": version}, lock=lock))
    ((summary, _),) = report.passed_over
    assert report.picks == []
    assert install_command(summary.run).endswith("--python .venv torch==2.0.0 && echo 'Now build k2 from source.'")
    assert summary.versions.endswith(f"k2 {version} (built from source)")


def test_a_stack_with_a_framework_is_installed_whole():
    run = stack("s", check("a"))
    run.environment.packages.update({"six": "1.17.0"})
    short = install_command(run)
    assert install_command(run, with_frameworks=True) == short
    run.environment.packages.update({"nemo-toolkit": "3.0.0"})
    assert install_command(run) == short
    assert install_command(run, with_frameworks=True) == f"{short} six==1.17.0 nemo-toolkit==3.0.0 --no-deps"
