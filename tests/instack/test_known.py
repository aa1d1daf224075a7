import re
import sys

import pytest
from packaging.requirements import Requirement

from harness.commands.doctor.measured import FILE
from harness.common.known.catalogue import EVIDENCE, catalogue, matching
from harness.common.records.journal import read_runs
from harness.report.known import issue_evidence
from harness.report.summary import Summary
from harness.report.table import read_tables
from harness.stacks.specs.issue_ranges import standing
from tests.support import HERE, ROOT, call, run, run_own_cases, shared_path, write
from tools import measured_stacks

K2 = "--stack=torch1.13-k2"


def by_issue(outcome):
    return {result["known"]: result for result in outcome.stack["results"]}


def test_each_record_has_one_probe():
    sources = "".join(path.read_text() for path in (ROOT / "cases/known").glob("test_*.py"))
    scripts = [issue.id for issue in catalogue().values() if issue.script]
    assert sorted(re.findall(r'@probe\("([^"]+)"', sources) + scripts) == sorted(catalogue())
    assert len(catalogue()) >= 20


@pytest.mark.parametrize("issue", catalogue().values(), ids=list(catalogue()))
def test_a_record_is_whole(issue):
    assert all([issue.title, issue.symptom, issue.cause, issue.workaround, issue.affected, issue.links])
    assert all(link.startswith("https://") for link in issue.links)
    for span in (*issue.affected, *issue.good):
        assert span.evidence in EVIDENCE
        assert [Requirement(condition) for condition in span.when]
    assert [re.compile(pattern) for pattern in issue.signature] or not issue.shows_in(issue.symptom)


def test_a_common_error_matches_only_in_its_context():
    assert matching("TypeError: unhashable type: 'list'") == []
    assert [issue.id for issue in matching("numba/cuda/dispatcher.py\nTypeError: unhashable\ntype: 'list'")] == [
        "numba-list-grid"
    ]


@pytest.mark.parametrize(
    ("issue", "versions", "place"),
    [
        ("numba-list-grid", {"numba": "0.56.0rc1"}, "affected"),
        ("numba-list-grid", {"numba": "0.55.2"}, "good"),
        ("numba-list-grid", {"numba": "0.48.0"}, "outside"),
        ("numba-driver-580", {"numba": "0.61.2", "driver": "580.65.06"}, "affected"),
        ("numba-driver-580", {"numba": "0.61.2", "driver": "580.65.06", "numba-cuda": "0.30.4"}, "good"),
        ("cumprod-autocast-zero", {"torch": "1.13.1"}, "affected"),
        ("cumprod-autocast-zero", {"torch": "2.13.0+cpu"}, "good"),
        ("weight-norm-float64", {"torch": "2.1.2"}, "affected"),
        ("avg-pool-channels-last-gradient", {"torch": "2.1.2"}, "affected"),
        ("eig-overwrites-input", {"torch": "2.10.0", "cuda": "12.8"}, "affected"),
        ("eig-overwrites-input", {"torch": "2.11.0", "cuda": "12.6"}, "good"),
        ("cuda-masked-write", {"torch": "1.7.1+cu110", "cuda": "11.0"}, "unknown"),
        ("cuda-masked-write", {"torch": "1.7.1", "cuda": "cpu", "k2": "1.15.1"}, "outside"),
    ],
)
def test_where_versions_stand(issue, versions, place):
    assert standing(catalogue()[issue], versions).place == place


@pytest.fixture(scope="module")
def committed():
    summaries = [Summary(run) for run in read_runs(ROOT / "reports")]
    return {evidence.issue.id: evidence for evidence in issue_evidence(summaries, read_tables(ROOT / "reports"))}


def test_a_torchaudio_built_for_another_cuda_is_recognised():
    trace = '    _load_lib("libtorchaudio")\nOSError: libcudart.so.11.0: cannot open shared object file'
    assert [issue.id for issue in matching(trace)] == ["torchaudio-torch-mismatch"]


def test_the_committed_report_has_the_founding_boundaries(committed):
    grid, batch = committed["numba-list-grid"], committed["lightning-namedtuple-batch"]
    assert (grid.versions("not-affected")[-1], grid.versions("affected")[0]) == ("0.55.2", "0.56.0")
    assert (batch.versions("not-affected")[:2], batch.versions("affected")) == (["0.9.0", "0.10.1"], ["0.10.0"])
    replicas = committed["dataparallel-replica-parameters"]
    assert (replicas.versions("not-affected"), replicas.versions("affected")[0]) == (["1.4.0"], "1.5.0")
    assert committed["dataparallel-empty-shard"].status == "affected"
    assert {committed[name].status for name in ("cuda-masked-write", "k2-top-sort-cuda12")} == {"not-affected"}


SEEN_ON_A_GPU = {
    "avg-pool-channels-last-gradient": "test_average_pooling",
    "cudnn-ctc-transposed-gradient": "test_transposed_ctc_input",
    "cudnn-rnn-approximate-tanh": "test_tanh_of_an_rnn",
    "cumprod-autocast-zero": "test_cumprod",
    "eig-overwrites-input": "test_eigenvalues",
    "weight-norm-float64": "test_weight_norm",
}
"""Their probes have met the real fault, and so need no injected one."""


def test_what_is_called_measured_on_a_gpu_shows_in_the_committed_report(committed):
    issues = [issue for issue in catalogue().values() if issue.gpu]
    measured = {issue.id for issue in issues if any(span.evidence == "measured" for span in issue.affected)}
    assert measured >= set(SEEN_ON_A_GPU)
    assert {committed[name].status for name in measured} == {"affected"}


def test_no_record_contradicts_the_committed_report(committed):
    for finding in committed.values():
        for measured in finding.measurements:
            place = standing(finding.issue, measured.installed).place
            wrong = {"affected": "good", "not-affected": "affected"}.get(measured.status)
            assert place != wrong or not finding.issue.by_version, (finding.issue.id, measured.source)


def test_doctors_stacks_are_those_of_the_committed_report():
    assert FILE.read_text() == measured_stacks.as_text()


def probing(issue, body, *arguments, parameters="on, workaround"):
    source = (
        f"from harness.instack.plugin.probes import probe\n@probe({issue!r})\ndef test_it({parameters}):\n    {body}\n"
    )
    return run_own_cases(source, "--target=cpu", *arguments)


ROW_STACK = "raise AttributeError(\"module 'numpy' has no attribute 'row_stack'\")"


@pytest.mark.parametrize(
    ("body", "status", "verdict", "strict"),
    [
        ("pass", "not-affected", "works", 0),
        ("assert workaround", "affected", "caveats", 1),
        (f"if not workaround: {ROW_STACK}", "affected", "caveats", 1),
        ("if not workaround: raise KeyError('another fault')", "error", "broken", 1),
        (ROW_STACK, "error", "broken", 1),
        ("raise RuntimeError('Numpy is not available')", "not-run", "not-run", 125),
    ],
)
def test_a_probe_is_judged_by_its_trigger_and_its_workaround(body, status, verdict, strict):
    outcome = probing("numba-cuda-row-stack", body, "--strict")
    (result,) = outcome.stack["results"]
    assert (result["kind"], result["known"], result["status"]) == ("probe", "numba-cuda-row-stack", status)
    assert (outcome.stack["verdict"], outcome.code) == (verdict, strict)


def test_a_note_changes_neither_the_verdict_nor_strict():
    outcome = probing("numba-list-grid", "assert workaround", "--strict")
    assert (outcome.stack["results"][0]["status"], outcome.stack["verdict"], outcome.code) == ("affected", "works", 0)
    assert "works for known bugs alone" in outcome.err


def test_under_plain_pytest_a_probe_passes_when_its_workaround_works():
    probing("numba-cuda-row-stack", "assert workaround")
    plain = [sys.executable, "-m", "pytest", "-p", "harness.instack.plugin.hooks", "mine", "--target=cpu"]
    outcome = call(*plain, env={"PYTHONPATH": str(ROOT)})
    assert (outcome.code, "1 passed" in outcome.out) == (0, True)
    assert "affected by these known issues: numba-cuda-row-stack" in outcome.out
    probing("numba-cuda-row-stack", ROW_STACK, parameters="on")
    assert "1 xfailed" in call(*plain, env={"PYTHONPATH": str(ROOT)}).out


def test_any_failure_with_a_known_signature_is_linked():
    (result,) = run(HERE, "--", "python", "-c", ROW_STACK).stack["results"]
    assert (result["kind"], result["status"], result["known"]) == ("check", "error", "numba-cuda-row-stack")
    assert run(HERE, "--", "python", "-c", "1/0").stack["results"][0]["known"] is None


NEED_A_FAKE_CUDA = "(ptx or capture or align)"
FAKES = """\
    import contextlib, os, sys, types


    def cuda(faulty=False):
        os.environ["NUMBA_ENABLE_CUDASIM"] = "1"
        import torch, torchaudio
        from numba.cuda.simulator.kernel import FakeCUDAKernel

        current = [0]

        @contextlib.contextmanager
        def device(index):
            current.append(index)
            try:
                yield
            finally:
                current.pop()

        def forced_align(log_probs, targets, blank):
            if faulty and current[-1]:
                raise RuntimeError("CUDA error: an illegal memory access was encountered")
            return log_probs.argmax(-1), None

        def refuse(*arguments):
            raise RuntimeError("[222] Call to cuLinkAddData results in CUDA_ERROR_UNSUPPORTED_PTX_VERSION")

        space = types.SimpleNamespace
        runtime = space(
            cudaError_t=space(cudaSuccess=0),
            cudaStreamCaptureStatus=space(cudaStreamCaptureStatusActive=1),
            cudaStreamGetCaptureInfo=lambda stream: (0, 1, *[None] * (4 if faulty else 5)),
        )
        sys.modules.update({"cuda": space(), "cuda.bindings": space(runtime=runtime)})
        vars(torch.cuda).update(device=device, device_count=lambda: 2, current_device=lambda: current[-1])
        vars(torch.cuda).update(graph=contextlib.nullcontext, CUDAGraph=object, synchronize=lambda: None)
        torch.cuda.current_stream = lambda: space(cuda_stream=0)
        torchaudio.functional.forced_align = forced_align
        if faulty:
            FakeCUDAKernel.__call__ = refuse


    def faulty_cuda():
        cuda(faulty=True)


    def ctc_without_cudnn():
        import torch

        torch.Tensor.is_cuda = True


    def ctc_with_cudnn():
        import torch

        class CudnnCtcLoss(torch.autograd.Function):
            forward = staticmethod(lambda context, loss: loss.clone())
            backward = staticmethod(lambda context, grad: grad)

        def ctc_loss(log_probs, targets, *lengths, **options):
            loss = real(log_probs, targets, *lengths, **options)
            if targets.dtype != torch.int32:
                return loss
            if options["zero_infinity"]:  # as torch 1.7 and 1.8 do
                loss.register_hook(lambda grad: torch.zeros(0) + log_probs.detach())
            return CudnnCtcLoss.apply(loss)

        ctc_without_cudnn()
        real, torch.nn.functional.ctc_loss = torch.nn.functional.ctc_loss, ctc_loss
"""


def faking(name):
    return f"--inject={write('fakes.py', FAKES).absolute()}:{name}"


def gpu_probes_on_the_cpu(*arguments, only=f"not {NEED_A_FAKE_CUDA} and not torchs_context"):
    write("mine/test_mine.py", (ROOT / "tests/scripts/gpu_probes.py").read_text())
    chosen = f"test_mine and {only} and not ({' or '.join(SEEN_ON_A_GPU.values())})"
    return by_issue(run(K2, "--cases=mine", "-k", chosen, *arguments))


@pytest.mark.stacks
def test_the_gpu_probes_see_their_injected_faults_and_nothing_else():
    assert [result["status"] for result in gpu_probes_on_the_cpu().values()] == ["not-affected"] * 10
    injected = gpu_probes_on_the_cpu(f"--inject={ROOT}/tests/scripts/known_faults.py:all_of_them")
    assert [result["status"] for result in injected.values()] == ["affected"] * 10
    assert "707 values are wrong" in injected["cuda-masked-write"]["reason"]


@pytest.mark.stacks
@pytest.mark.parametrize(("fake", "status"), [("cuda", "not-affected"), ("faulty_cuda", "affected")])
def test_the_other_gpu_probes_on_a_fake_cuda(fake, status):
    found = gpu_probes_on_the_cpu(faking(fake), only=NEED_A_FAKE_CUDA)
    assert [result["status"] for result in found.values()] == [status] * 3
    # tests/stacks/test_nvvm.py has one more.
    others = [issue for issue in catalogue().values() if issue.gpu and issue.id not in SEEN_ON_A_GPU]
    assert len(others) == 10 + 3 + 1, "a new GPU probe needs an injected fault"


@pytest.mark.stacks
@pytest.mark.parametrize(
    ("fake", "probes", "stage"),
    [
        ("ctc_without_cudnn", ["not-run"] * 3, "not-run"),
        ("ctc_with_cudnn", ["not-affected", "not-affected", "affected"], "pass"),
    ],
)
def test_only_what_a_fake_cudnn_computed_counts_for_cudnn(fake, probes, stage):
    found = gpu_probes_on_the_cpu(faking(fake), only="cudnn")
    assert [found[f"cudnn-ctc-{name}"]["status"] for name in ("gradient", "host-lengths", "zero-infinity")] == probes
    (result,) = run(K2, faking(fake), "--target=cpu", "-k", "test_stage and ctc-loss-cudnn").stack["results"]
    assert result["status"] == stage


@pytest.mark.stacks
def test_ptx_that_the_driver_refuses_is_left_to_its_probe():
    (result,) = run(K2, faking("faulty_cuda"), "--target=cpu", "-k", "test_stage and rnnt and numba").stack["results"]
    assert (result["status"], result["reason"].split(":")[0]) == ("not-run", "hidden by numba-ptx-newer-than-driver")


@pytest.mark.stacks
def test_the_probe_of_torch_load_sees_an_injected_default():
    fault = f"--inject={ROOT}/tests/scripts/known_faults.py:torch_load_takes_weights_only"
    assert by_issue(run(K2, fault, "-k", "k2-torch-load"))["k2-torch-load"]["status"] == "affected"


@pytest.mark.stacks
def test_an_import_failure_is_told_from_the_others():
    found = by_issue(run("--stack=python=3.8,torch=1.7.1,k2=1.15.1", "-k", "test_imports and k2"))
    assert found["k2-cuda-mismatch"]["status"] == "affected"
    assert found["k2-torch-mismatch"]["reason"] == "hidden by k2-cuda-mismatch"


@pytest.mark.stacks
@pytest.mark.parametrize("is_real", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_a_pasted_report_is_rebuilt_and_its_error_reproduced(is_real):
    ours = write("paste.txt", "My kernel fails.\nPython version: 3.7.13\nPyTorch version: 1.12.1\nnumba==0.56.0\n")
    outcome = run(f"--stack={shared_path('outside/pastes/list_grid.txt') if is_real else ours}", "-k", "known")
    versions = outcome.stack["versions"]
    assert (versions["python"][:3], versions["torch"].partition("+")[0], versions["numba"]) == (
        "3.7",
        "1.12.1",
        "0.56.0",
    )
    result = by_issue(outcome)["numba-list-grid"]
    assert (result["status"], result["reason"]) == ("affected", "TypeError: unhashable type: 'list'")
    assert len(outcome.stack["packages"]) < 60


@pytest.mark.stacks
def test_the_faults_in_k2s_operations_show_on_the_real_release():
    found = by_issue(run(K2, "--target=cpu", "-k", "test_k2_operations"))
    assert {result["status"] for result in found.values()} == {"affected"}
    assert len(found) == 9
    assert found["k2-determinize-vector"]["reason"] == "SIGSEGV"
    assert "(-1024 vs. 0)" in found["k2-intersect-pruned-overflow"]["reason"]
