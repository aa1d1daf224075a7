"""The page, used in a real Chromium as its readers would use it."""

import platform
import re
import shlex
import sys
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pytest

from harness.common.compare.budget import Budget
from harness.common.compare.tensors import compare_arrays
from harness.common.output import printable
from harness.stacks.uv.pip_settings import PipSettings
from tests.made_up import HOSTILE, NULL_GPU, check, probe, stack, suite
from tests.support import HARNESS, HERE, call, harness, run, run_own_cases, write

PHONE = {"width": 360, "height": 740}


def mismatch(got, want):
    return {"output": "grad", **compare_arrays(got, want, Budget(1e-6, 1e-5)).detail}


def three_stacks():
    want = np.linspace(0, 1, 600).reshape(3, 200)
    got = want.copy()
    got[2, 7] = 9
    common = [check("features", seconds=1.5, errors={"used": 0.25}), check("features", target="cpu-scalar")]
    wrong = [check(f"c{at}", "mismatch", stage="loss", why="it is 9", mismatch=mismatch(got, want)) for at in range(40)]
    raised = check("kernel", "error", why="TypeError: unhashable type: 'list'", log="in numba/dispatcher.py")
    grid = "numba-list-grid"
    return [
        stack(
            "old",
            *common,
            check("c0", stage="loss"),
            check("kernel"),
            probe(grid, "not-affected"),
            versions={"torch": "2.1.0"},
        ),
        stack("new", *common, *wrong, raised, probe(grid, "affected", note=True), versions={"torch": "2.13.0"}),
        stack("gpu", *common, check("features", target="cuda:0"), gpu="A100", differences=["k2 1.0 replaces 0.9."]),
    ]


def shown(page):
    return page.locator(".column a").all_inner_texts(), page.locator(
        "#matrix tr:not(.by-case) > th[scope=row]"
    ).all_inner_texts()


def test_filters_live_in_the_url(visit):
    page = visit(three_stacks())
    everything = (["new", "old", "gpu"], ["features", "loss", "kernel", "known"])
    assert shown(page) == everything
    page.get_by_label("Only differences").check()
    assert shown(page) == (everything[0], ["loss", "kernel", "known"])
    page.select_option("#filters [name=status]", "mismatch")
    assert parse_qs(urlsplit(page.url).query) == {"differences": ["1"], "status": ["mismatch"]}
    page.reload()
    assert shown(page) == (["new"], ["loss"])
    assert page.get_by_label("Only differences").is_checked()

    page.get_by_role("button", name="Clear").click()
    assert (shown(page), urlsplit(page.url).query) == (everything, "")
    page.fill("[name=version]", "torch=2.1")
    assert shown(page)[0] == ["old"]
    page.fill("[name=version]", "")
    page.select_option("[name=gpu]", "A100")
    assert shown(page) == (["gpu"], ["features"])
    page.get_by_role("button", name="features").first.click()
    assert shown(page)[1] == ["features", "cpu", "cuda:0", "cpu-scalar (stand-in)"]
    looks = page.eval_on_selector_all(
        ".by-target .mark.pass", "marks => marks.map(one => [one.textContent, getComputedStyle(one).borderStyle])"
    )
    assert looks == [["✓", "solid"], ["✓", "solid"], ["✓", "dashed"]]


def test_a_mismatch_opens_once_with_its_place_and_plots(visit):
    page = visit(three_stacks())
    page.get_by_label("loss in new. CPU: mismatch").click()
    (cause,) = page.locator("#panel .cause").all_inner_texts()
    for words in ("39 more cases", "[2, 7]", "1 of 600 elements", "its budget", "--case=test_it.py::c0", "Signature"):
        assert words in cause
    assert page.locator("[aria-label='values around the worst element'] circle").count() == 2 * 41
    assert page.locator("[aria-label='errors over the whole output'] .over").count() == 1
    assert page.locator("#failures details").count() == 2

    page.reload()
    assert page.inner_text("#panel h2") == "loss in new"
    page.go_back()
    page.wait_for_selector("#panel", state="hidden")


def test_links_lead_from_a_failure_to_its_issue_and_its_plots(visit):
    page = visit(three_stacks())
    page.locator("#answer").get_by_text("unhashable").click()
    page.locator("#cause-2").get_by_text("Open its cell").click()
    assert page.inner_text("#panel .log") == "in numba/dispatcher.py"
    assert "Pass the grid as a tuple" in page.inner_text("#panel .remedy")
    page.click("#panel .remedy a")
    assert page.url.endswith("index.html#known-numba-list-grid")
    assert page.is_hidden("#panel")
    assert page.get_by_text("LRU cache").is_visible()

    page.get_by_label("features in old").click()
    page.get_by_text("This stage across stacks").click()
    assert page.input_value("[name=plot]") == "features"
    assert [page.inner_text("#plots").count(words) for words in ("0.25", "1.50 s")] == [3, 3]


def test_many_stacks_come_in_pages(visit):
    page = visit([stack(f"s{at}", check("a"), versions={"torch": f"2.{at}"}) for at in range(18)], "?page=x&stack=gone")
    assert len(shown(page)[0]) == 16
    page.get_by_role("button", name="Older").click()
    assert shown(page)[0] == ["s1", "s0"]


def test_users_text_stays_text(visit):
    found = {**mismatch(np.array([np.nan, np.inf, 1]), np.ones(3)), "output": HOSTILE}
    wrong = check(HOSTILE, "mismatch", target=HOSTILE, why=HOSTILE, log=HOSTILE, mismatch=found)
    page = visit([stack(HOSTILE, wrong, gpu=HOSTILE, versions={"k2": HOSTILE}, differences=[HOSTILE])])
    page.get_by_text("Open its cell").click()
    assert page.inner_text("#panel .log") == shown(page)[0][0] == printable(HOSTILE)
    assert "nan" in page.inner_text("#panel .facts")
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)


def test_without_a_script_the_answer_is_still_there(visit):
    page = visit(three_stacks(), java_script_enabled=False)
    text = page.inner_text("body")
    for words in (
        "Newest that works on A100",
        "uv pip install --python .venv torch==2.1.0",
        "it is 9",
        "measured affected",
    ):
        assert words in text
    assert "Differs from the original. k2 1.0 replaces 0.9." in page.text_content("#stack-3")
    assert page.is_hidden("#grid")


@pytest.mark.parametrize(("width", "scheme"), [(1440, "light"), (360, "dark")])
def test_the_committed_page_fits_the_screen(visit, committed, width, scheme):
    page = visit(committed, viewport={"width": width, "height": 900}, color_scheme=scheme)
    assert page.evaluate("document.documentElement.scrollWidth") == width
    answer = page.locator("#lookup form").bounding_box()
    assert page.locator("#main-table").bounding_box()["y"] < 900
    assert answer["y"] + answer["height"] < 900
    page.locator("#matrix td button").first.click()
    assert page.locator("#panel tbody tr").count() > 0


def texts(page, selector):
    return [" ".join(text.split()) for text in page.locator(selector).all_inner_texts()]


def in_view(page, selector):
    box = page.locator(selector).first.bounding_box()
    return box["y"] >= 0 and box["y"] + box["height"] <= page.viewport_size["height"]


def without_a_gpu():
    results = [check(f"c{at}", stage="sort") for at in range(17)]
    results += [check(f"c{at}", "not-run", stage="sort", target="cuda:0", why="no GPU") for at in range(17)]
    results += [check("features"), check("decode", "not-run", why="k2 is not installed")]
    return [stack(name, *results) for name in ("one", "two")]


def test_a_stage_that_did_not_run_opens_under_no_green_mark(visit):
    page = visit(without_a_gpu())
    page.get_by_label("decode in one").click()
    assert texts(page, "#panel .targets li") == ["\N{EN DASH} 1 not run on cpu · k2 is not installed"]
    assert page.locator("#panel :is(.works, .pass)").count() == 0

    page.get_by_text("This stage across stacks").click()
    assert page.input_value("[name=plot]") == "decode"
    assert texts(page, "#plots") == ["There is nothing to plot: decode did not run on cpu in any of these stacks."]


def test_every_mark_and_panel_speaks_of_the_selected_target(visit):
    page = visit(without_a_gpu(), "?target=cuda:0")
    assert texts(page, ".column .pill") == ["\N{EN DASH} 17 not run"] * 2
    assert "did not run on cuda:0" in page.inner_text("#plots")
    assert "No case ran in both" in page.inner_text("#comparison")
    page.get_by_label("sort in one").click()
    assert texts(page, "#panel tbody .pill") == ["\N{EN DASH} not run"] * 17
    assert page.locator(":is(#matrix, #panel) :is(.works, .pass)").count() == 0
    page.keyboard.press("Escape")
    page.get_by_label("Only differences").check()
    assert "nothing to compare" in page.inner_text("#matrix")
    page.select_option("#filters [name=target]", "cpu")
    assert "agree on the 18 cases" in page.inner_text("#matrix")


def test_a_gpu_column_shows_the_gpus_own_results_and_never_a_stand_ins(visit):
    on_cpu, fine, wrong = check("a"), check("a", target="cuda:0"), check("a", "mismatch", target="cuda:0")
    page = visit([stack("real", on_cpu, wrong, gpu="A100"), stack("null", on_cpu, fine, gpu=NULL_GPU)])
    assert page.get_by_label("a in real. CPU: pass, GPU: mismatch").is_visible()
    assert page.get_by_label("a in null (stand-in GPU). CPU: pass, stand-in: pass").is_visible()
    page.get_by_title("Show each target").click()
    page.get_by_label("a on cpu in real").click()
    assert texts(page, "#panel .targets li") == ["✓ 1 pass on cpu"]
    page.get_by_text("Show them all").click()
    assert texts(page, "#panel .targets li") == ["✓ 1 pass on cpu", "≠ 1 mismatch on cuda:0"]
    page.keyboard.press("Escape")
    page.select_option("#filters [name=target]", "cuda:0")
    assert texts(page, ".column .pill") == ["≠ 1 mismatch", "\N{EN DASH} no such case"]


def test_two_stacks_compare_on_one_screen(visit):
    def results(used, seconds, status):
        loss = check("loss", errors={"used": used}, seconds=seconds)
        return loss, check("same", errors={"used": 0.1}, seconds=1), probe("numba-list-grid", status, note=True)

    old = stack("old", *results(0.1, 1, "not-affected"), check("k2", "error", why="one"), versions={"numba": "0.55"})
    new = stack("new", *results(0.6, 4, "affected"), check("k2", "error", why="other"), versions={"numba": "0.56"})
    page = visit([old, new, stack("third", check("same"))], viewport={"width": 1440, "height": 900})
    page.get_by_role("link", name="Compare", exact=True).click()
    page.select_option("[name=a]", "old")
    page.select_option("[name=b]", "new")
    page = visit(Path("out/index.html"), page.url.partition("index.html")[2], viewport={"width": 1440, "height": 900})
    assert texts(page, "#comparison tbody tr") == [
        "numba 0.55 0.56",
        "test_it.py::k2 on cpu ✕ error one ✕ error other",
        "numba-list-grid on cpu ✓ not-affected i affected (note)",
        "loss on cpu 0.1 0.6",
        "loss on cpu 1.00 s 4.00 s",
    ]
    assert in_view(page, "#compare")


def test_the_committed_k2_stacks_differ_by_the_list_grid(visit, committed):
    page = visit(committed, "?a=torch1.12-k2&b=torch1.13-k2", viewport={"width": 1440, "height": 900})
    assert in_view(page, "#compare-choice")
    assert "numba-list-grid" in page.text_content("#comparison")
    page.fill("[name=version]", "k2=1.23")
    page.get_by_label("Only differences").check()
    assert page.get_by_label("numba-list-grid in torch1.12-k2. CPU: not-affected").is_visible()
    assert page.get_by_label("numba-list-grid in torch1.13-k2. CPU: note").is_visible()


def test_a_failure_to_import_is_a_difference(visit):
    broken = stack("broken", check("a"), unplanned=[check("k2", "error", stage="import")])
    assert shown(visit([broken, stack("sound", check("a"))], "?differences=1"))[1] == ["import"]


def test_the_version_filter_reads_what_people_type(visit):
    stacks = {
        "newest": {"torch": "2.16.0+cu132", "numpy": "2.4.6"},
        "torch2.1": {"torch": "2.1.0", "k2": "1.24.4.dev1+cpu"},
        "torch1.13-k2": {"torch": "1.13.1", "k2": "1.23.4", "numpy": "2.0.0", "cuda": "11.7"},
    }
    newest, middle, oldest = stacks
    page = visit([stack(name, check("a"), versions=versions) for name, versions in stacks.items()])
    expected = {
        **dict.fromkeys(
            ["torch 2", "torch2", "torch>=2", "Torch >= 2.0", "torch==2.*", "pytorch 2.x"], (newest, middle)
        ),
        **dict.fromkeys(
            ["torch 2.1", "torch2.1", "torch>=2,<2.10", "torch=2 k2", "k2 1.24", "torch~=2.1.0"], (middle,)
        ),
        **dict.fromkeys(["torch<2", "torch!=2", "torch1.13-k2", "11.7", "cuda 11", "k2<1.24 numpy 2"], (oldest,)),
        **dict.fromkeys(["new", "cu132", "torch>2.9"], (newest,)),
        **dict.fromkeys(["lhotse>=1", "torch 3", "<", "constructor=1"], ()),
    }
    found = {}
    for typed in expected:
        page.fill("[name=version]", typed)
        found[typed] = tuple(shown(page)[0])
    assert found == expected
    page.fill("[name=version]", "torch 2 k2>1")
    assert page.inner_text("#scope") == "Stacks with torch 2.x and k2 > 1."


def test_back_undoes_one_filter_at_a_time(visit):
    page = visit(three_stacks())
    page.locator("[name=version]").press_sequentially("torch 2.1")
    page.select_option("#filters [name=status]", "mismatch")
    assert shown(page)[0] == []
    page.go_back()
    assert (shown(page)[0], page.input_value("#filters [name=status]")) == (["old"], "")
    page.go_back()
    assert (len(shown(page)[0]), page.input_value("[name=version]")) == (3, "")


def test_a_shared_address_opens_at_the_senders_view(visit, committed):
    def as_received():
        return visit(committed, sender.url.partition("index.html")[2])

    sender = visit(committed, "#known-numba-list-grid")
    sender.select_option("#filters [name=target]", "cpu")
    assert in_view(as_received(), "#filters")
    sender.get_by_label("k2-top-sort in torch1.13-k2.").click()
    receiver = as_received()
    receiver.keyboard.press("Escape")
    assert in_view(receiver, "[aria-label^='k2-top-sort in torch1.13-k2.']")
    sender.keyboard.press("Escape")
    sender.select_option("[name=plot]", "encoder")
    assert in_view(as_received(), "#trend-choice")


def test_a_strip_has_the_catalogues_measured_ranges(visit):
    page = visit([stack("s", probe("numba-numpy-too-new", "not-affected"), versions={"numpy": "1.23.5"})])
    assert texts(page, ".strip .affected") == ["▲ >=1.24 measured affected earlier with numba<0.57"]
    assert texts(page, ".strip li:not(.catalogued)") == ["✓ 1.23.5 measured good"]


def test_a_stacks_entry_has_its_caveats_workarounds_and_commands(visit):
    page = visit([stack("s", check("a", "error"), probe("numba-numpy-too-new", "affected", why="no import"))])
    page.click(".column a")
    entry = page.inner_text("#stack-1")
    for words in ("a is wrong", "caveat numba-numpy-too-new", "no import", "Install a newer Numba"):
        assert words in entry
    whole = "harness run --stack=s --seed=0 --out=harness-out/rerun"
    assert texts(page, "#stack-1 .command pre")[:3] == [
        *(f"{whole} --target=cpu --case=test_it.py::a", f"{whole} --target=cpu --case=known.py::numba-numpy-too-new"),
        whole,
    ]


def test_no_name_is_cut_off_on_a_phone(visit, committed):
    page = visit(committed, "?a=torch1.12-lightning-utilities0.10.0&b=newest-numpy2.4", viewport=PHONE)
    page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
    cut_off = """elements => elements
        .filter(one => one.textContent.includes("torch1.12-lightning-utilities0.10.0"))
        .filter(one => one.clientWidth && one.scrollWidth > one.clientWidth + 1).map(one => one.outerHTML)"""
    assert page.eval_on_selector_all("main *:not(.frame, select)", cut_off) == []
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


def test_the_grid_is_one_tab_stop_and_the_arrows_move_in_it(visit):
    def press(*keys):
        for key in keys:
            page.keyboard.press(key)
        return page.evaluate("document.activeElement.ariaLabel ?? document.activeElement.name")

    page = visit(three_stacks())
    page.get_by_role("button", name="Clear").focus()
    assert press("Tab", "ArrowDown", "ArrowRight").startswith("loss in new")
    assert press("Tab") == "a"
    assert press("Shift+Tab", "ArrowRight", "ArrowRight").startswith("loss in old")
    press("Enter")
    assert page.inner_text("#panel h2") == "loss in old"
    assert press("Escape").startswith("loss in old")


def test_every_shortened_list_opens(visit):
    results = [check(f"c{at}", "error", why="one cause") for at in range(9)]
    results += [check(f"n{at}", "not-run", why=f"reason {at % 3}") for at in range(47)]
    runs = [stack(f"s{at}", *results, suite=str(at % 2)) for at in range(5)]
    runs.append(stack("s0", *(check(f"c{at}") for at in range(9)), day=2, depth="quick"))
    page = visit(runs)
    page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
    assert "n45" not in page.inner_text("#gaps")
    page.locator("#gaps").get_by_text("and 13 more").first.click()
    assert "n45" in page.inner_text("#gaps")
    page.evaluate("document.querySelectorAll('button.more').forEach(one => one.click())")
    assert re.findall(r".*and \d+ more.*", page.inner_text("body")) == []
    assert "n45" in visit(runs, java_script_enabled=False).inner_text("#gaps")


def test_a_gate_shows_its_changes_and_the_packages_that_differ(visit):
    suite("s", {"a": "ValueError: one", "b": "pass"}, versions={"numpy": "1.26.0"}, out="before")
    suite("s", {"a": "TypeError: other", "b": "pass"}, versions={"numpy": "2.0.0"}, out="after")
    assert harness("report", "after", "--baseline=before").code == 1
    page = visit(Path("after/index.html"))
    page.get_by_text("See what changed").click()
    assert texts(page, "#gate tbody tr") == [
        "error → another error s test_it.py::a on cpu TypeError: other (before, it was ValueError: one)",
        "numpy 1.26.0 2.0.0",
    ]


def test_a_users_suite_shows_the_tests_that_differ(visit):
    names = [f"test_{at}" for at in range(8)]
    old = suite("old", dict.fromkeys([*names, "same"], "pass"))
    page = visit([old, suite("new", {**dict.fromkeys(names, "no such name"), "same": "pass"}, day=2)])
    assert in_view(page, "#differences")
    assert texts(page, ".difference")[0] == "test_it.py::test_0 ✕ error in new · no such name ✓ pass in old"
    assert len(texts(page, "#failures details")) == 1
    page.locator("#matrix").get_by_text("and 2 more").click()
    page.get_by_label("test_it.py::test_7 in new. CPU: error").click()
    assert page.inner_text("#panel .command pre").endswith("--case=test_it.py::test_7 -- pytest")


def run_copied(page, selector):
    """Press a Copy button, and paste into a shell in which ``harness`` is this checkout's."""
    page.locator(selector).get_by_role("button", name="Copy").click()
    page.locator(selector).get_by_text("Copied").wait_for()
    pasted = page.evaluate("navigator.clipboard.readText()")
    return call("bash", "-c", f'harness() {{ {shlex.join(HARNESS)} "$@"; }}; {pasted}')


CLIPBOARD = {"permissions": ["clipboard-read", "clipboard-write"]}
TESTS = """
    import pytest

    @pytest.mark.parametrize("word", ["it's $HOME", "fine"])
    def test_word(word):
        open("ran", "a").write(word + "\\n")
        assert word == "fine"
"""


@pytest.mark.parametrize("as_suite", [False, True])
def test_the_copied_commands_rerun_one_test_and_the_whole_run(visit, as_suite):
    write("mine/test_mine.py", TESTS)
    outcome = run(HERE, "--", "python", "-m", "pytest", "mine") if as_suite else run_own_cases(TESTS, "--target=cpu")
    assert outcome.code == 1
    page = visit(Path("harness-out/index.html"), "#stack-1", **CLIPBOARD)
    for selector, words in (("#cause-1", {"it's $HOME"}), ("#stack-1 > .command", {"it's $HOME", "fine"})):
        Path("ran").unlink()
        assert run_copied(page, selector).code == 1
        assert set(Path("ran").read_text().splitlines()) == words


@pytest.mark.stacks
def test_the_copied_install_command_installs_the_recommended_versions(visit, monkeypatch):
    measured = stack("s", check("a"), versions={"python": platform.python_version(), "numpy": np.__version__})
    measured.environment.packages.pop("torch")  # too large to install here
    for name, value in PipSettings.load().variables().items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)  # a reader's active environment must not get the packages
    assert run_copied(visit([measured], **CLIPBOARD), ".pick").code == 0
    assert call(".venv/bin/python", "-c", "import numpy; print(numpy.__version__)").out.strip() == np.__version__
