import pytest

from harness.common.records.signature import Failure

K2_CHECK = (
    "[F] /home/{user}/k2/k2/csrc/top_sort.cu:{line}:k2::FsaVec k2::TopSorter::TopSort(k2::Array1<int>*) "
    "Check failed: start_state_present[0] == 1 (0 vs. 1)\n"
)


def trace(function, error, file="/a/b/train.py"):
    return f'Traceback (most recent call last):\n  File "{file}", line 7, in {function}\n    code\n{error}\n'


def of_exit(code, log):
    return Failure.of_exit(code, log, expected=True).signature


def test_numbers_addresses_and_paths_are_taken_out():
    one = of_exit(1, trace("step", "RuntimeError: size 12 at 0x7f3a in /tmp/x/a.pt, float32, 1.5e-3"))
    other = of_exit(1, trace("step", "RuntimeError: size 7 at 0xbeef in /data/b.pt, float32, 2.0", "/c/train.py"))
    assert one == other
    assert str(one) == "error RuntimeError: size N at ADDRESS in PATH, float32, N @ train.py:step"


def test_k2s_check_replaces_its_generic_message():
    def signature(**where):
        error = RuntimeError("\n    Some bad things happened. Please read the above error messages")
        return Failure.of_exception(error, K2_CHECK.format(**where)).signature

    assert signature(user="a", line=324) == signature(user="b", line=330)
    assert signature(user="a", line=1).message == "top_sort.cu: Check failed: start_state_present[N] == N (N vs. N)"


def test_an_abort_keeps_k2s_check_and_the_innermost_frame():
    dump = (
        "Fatal Python error: Aborted\n\nCurrent thread 0x1 (most recent call first):\n"
        '  File "/k2/fsa_algo.py", line 4 in top_sort\n  File "/x.py", line 1 in main\n'
    )
    signature = of_exit(-6, K2_CHECK.format(user="a", line=1) + dump)
    assert (signature.status, signature.kind, signature.frame) == ("crash", "SIGABRT", "fsa_algo.py:top_sort")
    assert "start_state_present" in signature.message


@pytest.mark.parametrize(
    ("code", "kind"), [(-11, "SIGSEGV"), (139, "SIGSEGV"), (3, "exit code 3"), (255, "exit code 255")]
)
def test_exit_codes(code, kind):
    assert of_exit(code, "").kind == kind


def test_the_last_of_chained_exceptions_counts():
    log = trace("a", "KeyError: 'x'") + "\nDuring handling of the above exception, another exception occurred:\n\n"
    assert of_exit(1, log + trace("b", "ValueError: no")).kind == "ValueError"


def test_the_first_failing_worker_counts():
    workers = trace("step", "ValueError: bad batch") + trace("all_reduce", "RuntimeError: Connection closed by peer")
    prefixed = "".join(f"[rank1]: {line}\n" for line in workers.splitlines())
    launcher = trace("launch", "torch.distributed.elastic.multiprocessing.errors.ChildFailedError: ")
    assert str(of_exit(1, prefixed + launcher)) == "error ValueError: bad batch @ train.py:step"


def test_a_pytest_suites_failure():
    log = "    def test():\n>       f()\nE       TypeError: unhashable type: 'list'\n\n1 failed in 0.12s\n"
    assert str(of_exit(1, log)) == "error TypeError: unhashable type: 'list'"
