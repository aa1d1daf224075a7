"""The page compares like with like, credits the right package, and hides nothing from a filter. In a real Chromium."""

from pathlib import Path

from harness.common.known.catalogue import catalogue
from harness.common.records.result import SUITE, Result
from harness.common.records.signature import Failure, Signature
from tests.made_up import check, probe, stack, suite
from tests.report.test_page import shown, texts
from tests.support import harness

H100 = "torch2.11-cuda13.0-k2-1.24-numpy2.4", "torch2.11-cuda13.0-numpy2.5"


def test_a_stack_that_no_command_installs_is_not_recommended(visit, committed):
    page = visit(committed)
    for card in page.locator(".pick").all():
        command = card.locator("pre").inner_text()
        assert "from source" not in command
        assert ("k2==" in command) == ("with k2" in card.locator("h2").inner_text())
    assert page.locator(".pick").filter(has_text="with k2").count() == 1
    assert "with local changes" in page.inner_text("#passed-over")
    assert H100[0] in page.inner_text("#passed-over")


def test_a_verdict_has_its_scope(visit):
    narrow = stack("narrow", check("a"), check("a", "error", target="cpu+bf16"))
    page = visit([narrow, stack("wide", check("a", "error"), check("a", "error", target="cpu+bf16"))])
    assert texts(page, ".column .pill") == ["✕ broken for bfloat16 on the CPU alone", "✕ broken"]


def test_memory_is_compared_only_between_stacks_with_the_same_libraries(visit):
    def taking(name, megabytes, **versions):
        return stack(name, check("a", host_bytes=megabytes * 2**20), versions=versions)

    plain, with_k2 = taking("plain", 100, torch="2.0"), taking("with-k2", 400, torch="2.1", k2="1.24")
    page = visit([plain, with_k2, taking("grown", 900, torch="2.2")])
    assert [text.partition(" (")[0] for text in texts(page, "#memory-growth li")] == [
        "a on cpu takes 900 MiB of host memory in grown, and took 100 MiB in plain"
    ]


def test_errors_are_compared_only_at_one_depth(visit):
    usual = [check("same", errors={"used": 0.1}), check("loss", errors={"used": 0.1})]
    deeper = stack("b", check("loss", errors={"used": 0.9}), day=2, depth="deep", selection=["-k", "loss"])
    page = visit([stack("a", *usual), stack("b", *usual), deeper])
    assert "0 of 1 differ twofold, or cross 1. 1 case ran at different depths" in page.inner_text("#comparison")


def test_stages_that_give_other_numbers_are_differences(visit, committed):
    page = visit(committed, "?a=nemo2.4&b=nemo")
    results = page.locator("#comparison .card").filter(has_text="Both ran").text_content()
    assert all(stage in results for stage in ("nemo-features", "nemo-ctc-model", "nemo-rnnt-model"))
    assert "intended change" in results


def test_a_strip_credits_the_package_that_mended_the_issue(visit):
    issue = "lhotse-sampler-data-source"
    runs = [
        stack(f"{torch}-{lhotse}", probe(issue, status), versions={"torch": torch, "lhotse": lhotse})
        for torch, lhotse, status in (
            ("2.9.1", "1.31.1", "not-affected"),
            ("2.13.0", "1.31.1", "affected"),
            ("2.16.0", "1.33.0", "not-affected"),
        )
    ]
    assert texts(visit(runs), ".strip li:not(.catalogued) b") == ["✓ 2.9.1", "▲ 2.13.0", "✓ lhotse 1.33.0"]


def test_a_framework_and_a_stage_can_be_searched_for(visit, committed):
    page = visit(committed, "?version=nemo")
    assert set(shown(page)[0]) == {"nemo", "nemo2.4", H100[0]}
    page.fill("[name=stages]", "NeMo-rnnt")
    assert set(shown(page)[1]) == {"nemo-rnnt-loss", "nemo-rnnt-model"}


def test_a_file_that_an_upgrade_broke_passes_where_it_loaded(visit):
    broken = Result("test_it.py", "cpu", SUITE).failing(Failure(Signature("error", "ImportError", "gone"), "gone"))
    page = visit([suite("old", {"a": "pass"}), stack("new", broken, selection=["--", "pytest"], day=2)])
    assert texts(page, ".difference")[0] == "test_it.py ✕ error in new · gone ✓ pass in old · it loaded"
    assert "no such case ✕ error gone" not in " ".join(texts(page, "#comparison tr"))
    assert page.get_by_label("test_it.py in old. CPU: pass").is_visible()


def test_the_arrow_keys_keep_the_focus_clear_of_the_header(visit):
    stages = [check(f"stage{number}") for number in range(40)]
    page = visit([stack(f"s{number}", *stages) for number in range(12)], viewport={"width": 700, "height": 600})
    page.locator("#matrix td button").last.focus()
    is_on_top = """() => {
        const box = document.activeElement.getBoundingClientRect();
        return document.activeElement.contains(document.elementFromPoint(box.left + 2, box.top + 2));
    }"""
    for key in ["ArrowUp"] * 30 + ["ArrowLeft"] * 10:
        page.keyboard.press(key)
        assert page.evaluate(is_on_top)


def test_colour_codes_do_not_show(visit, committed):
    page = visit([stack("s", check("a", "error", why="\x1b[1;31mred\x1b[0m", log="\x1b[31m[F]\x1b[0m check"))])
    page.get_by_text("Open its cell").click()
    assert (page.inner_text("#panel .log"), "[31m" in page.text_content("body")) == ("[F] check", False)
    assert "x1b[" not in committed.read_text()


def test_no_record_asks_for_two_releases_of_one_package(visit, committed):
    for issue in catalogue().values():
        for span in (*issue.affected, *issue.good):
            assert sum(condition.startswith(f"{issue.axis}==") for condition in span.when) <= 1, issue.id
    assert "torch==1.12.1 with torch" not in visit(committed).text_content("#known")


def test_weekly_runs_say_when_a_test_began_to_fail_or_became_slower(visit):
    for week, (status, seconds, hiccup) in enumerate([("pass", 0.2, 0.2), ("pass", 0.3, 5), *[("error", 4, 0.2)] * 2]):
        results = check("breaks", status), check("slows", seconds=seconds), check("hiccups", seconds=hiccup)
        results += (check("never", "error"),)
        stack("weekly", *results, day=1 + 7 * week, versions={"numpy": "1.26" if week < 2 else "2.0"}, out="out")
    outcome = harness("report", "out", "--json")
    assert [(onset["case"], onset["since"], onset["seconds"]) for onset in outcome.json["history"]] == [
        ("test_it.py::breaks", "2025-01-15", None),
        ("test_it.py::slows", "2025-01-15", [0.25, 4]),
    ]
    page = " ".join(texts(visit(Path("out/index.html")), "#history"))
    for text in (page, outcome.err, Path("out/report.md").read_text().replace("\\", "")):
        assert "began to fail on 2025-01-15, and last passed on 2025-01-08" in text
        assert "went from 0.25 s to 4 s on 2025-01-15" in text
        assert "numpy 1.26 -> 2.0" in text
