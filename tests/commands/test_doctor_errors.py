"""What ``doctor`` says of an error, by its kind."""

import time
from pathlib import Path

import pytest

from harness.commands.doctor.diagnosis import Diagnosis
from harness.commands.doctor.output import DoctorOutput
from harness.stacks.pastes.reading import read_dump
from tests.commands.test_doctor import JOURNEYS
from tests.support import ROOT, harness, write

SAMPLES = ROOT / "tests/data/pastes/samples"
HANDLING = "\nDuring handling of the above exception, another exception occurred:\n\n"
BECAUSE = "\nThe above exception was the direct cause of the following exception:\n\n"


def diagnose(text, journey="as it is"):
    Path("paste").write_bytes(JOURNEYS[journey](text))
    diagnosis = Diagnosis.of(read_dump(Path("paste")))
    output = DoctorOutput(diagnosis)
    return {**output.to_json(), "text": "\n".join(output.lines())}


def at(found, path):
    for key in path.split("/"):
        found = found[int(key)] if isinstance(found, list) else found.get(key)
    return found


def traceback(error, *frames):
    """Each frame is a file in site-packages, and the line that ran if that matters."""
    shown = ""
    for frame in frames:
        file, _, source = frame.partition(" ")
        function = "<module>" if source.startswith(("import", "from")) else "run"
        shown += f'  File "/v/lib/python3.11/site-packages/{file}", line 7, in {function}\n    {source or "step()"}\n'
    return f'Traceback (most recent call last):\n  File "train.py", line 1, in <module>\n    main()\n{shown}{error}\n'


SAMPLE_ANSWERS = {
    "01": {"error/package": "numpy", "error/caller": "pyannote-audio", "text": "3.2.0 uses numpy.NaN, which NumPy 2.0"},
    "02": {"error/package": "k2", "problems/0": "k2 is a CPU build"},
    "03": {"error/package": "torchaudio", "nearest": None},
    "04": {"nearest": None},
    "05": {"error/summary": "libcublasLt.so.11, which is of CUDA 11, and the toolkit is 12.4", "nearest": None},
    "06": {"packages/pyannote-audio": "3.2.0", "bisect": None},
    "07": {"environment/numpy": None, "error/kind": "numpy-c-api"},
    "08": {"environment/torch": "2.1.0", "environment/cuda": None},
    "09": {"known/0/id": "lhotse-sampler-data-source"},
    "10": {"bisect": "--package transformers --good 4.46.0 --bad 4.51.3"},
    "11": {"problems/0": "needs driver 525.60.13 or newer, and this is 470.57.02", "packages/nemo-toolkit": "2.6.0"},
    "12": {"problems/0": "torchtext 0.15.1 needs torch==2.0.0, and this is 1.13.1"},
    "13": {"error/package": "torchcodec", "problems/0": "torchcodec 0.9.1 is for torch 2.9"},
    "14": {"error/summary": "warp-rnnt was built against another torch"},
    "15": {"error/package": "cuda-bindings", "problems/0": "cuda-bindings 13.0.3 needs a CUDA 13 driver"},
    "16": {"error/package": "nvidia-nvjitlink-cu12", "problems/0": "nvJitLink 12.8.93 is older than NVVM 12.9.86"},
    "17": {"known/0/id": "k2-corrupts-nonzero", "known/0/by": "symptom", "known/0/why": "cuda==11.1"},
    "18": {"environment/gpu": "A100", "packages/nemo-toolkit": "2.6.0"},
    "19": {"known/0/id": "cuda-bindings-capture-info", "error/advice": "use_cuda_graph_decoder=False"},
}


@pytest.mark.parametrize("journey", ["as it is", "PowerShell", "quoted", "fenced", "from a page", "coloured"])
@pytest.mark.parametrize("number", SAMPLE_ANSWERS)
def test_the_samples(number, journey):
    (sample,) = SAMPLES.glob(f"{number}-*")
    found = diagnose(sample.read_text("utf-8"), journey)
    for path, expected in SAMPLE_ANSWERS[number].items():
        assert at(found, path) is None if expected is None else expected in at(found, path), path
    assert "rfft" not in found["text"]


def test_an_upgrade_is_advised_only_where_the_driver_takes_it():
    text = (SAMPLES / "19-advice-needs-newer-driver.txt").read_text("utf-8")
    assert "cuda-bindings 13" not in diagnose(text)["text"]
    newer = text.replace("570.148.08", "580.65.06").replace("12.8", "13.0")
    assert "install cuda-bindings 13" in diagnose(newer)["text"]


NO_NAME = "ImportError: cannot import name 'HfFolder' from 'huggingface_hub'"
NO_KEYWORD = "TypeError: fetch_it() got an unexpected keyword argument 'token'"
SYMBOL = "ImportError: /v/lib/python3.11/site-packages/{}: undefined symbol: {}"
CODEC = (
    "RuntimeError: Could not load libtorchcodec. Likely causes:\n[start of libtorchcodec loading traceback]\n"
    "FFmpeg version 8: libavutil.so.60: cannot open shared object file\nFFmpeg version 7: {}\n"
    "[end of libtorchcodec loading traceback]."
)
KINDS = [
    (
        traceback(NO_NAME, "nemo/core.py from huggingface_hub import HfFolder"),
        "missing-name huggingface-hub nemo-toolkit",
    ),
    (traceback("ModuleNotFoundError: No module named 'torch._six'", "espnet2/a.py"), "missing-module torch espnet"),
    (
        traceback("ModuleNotFoundError: No module named 'pkg_resources'", "librosa/a.py"),
        "missing-module setuptools librosa",
    ),
    (traceback("ModuleNotFoundError: No module named 'aifc'", "audioread/a.py"), "missing-module python audioread"),
    (traceback("ModuleNotFoundError: No module named 'pyannote.core'"), "missing-module pyannote-core -"),
    (traceback("ModuleNotFoundError: No module named 'helpers'"), "missing-module - -"),
    (traceback("ImportError: cannot import name 'a' from 'utils' (/home/me/utils.py)"), "missing-name - -"),
    (
        traceback("ImportError: cannot import name 'a' from 'k2.fsa'", "k2/ops.py from .fsa import a"),
        "broken-install k2 -",
    ),
    (
        traceback("AttributeError: module 'numpy' has no attribute 'int'", "pysptk/a.py", "numpy/__init__.py"),
        "missing-attribute numpy pysptk",
    ),
    (traceback("AttributeError: module 'whisper' has no attribute 'load_model'"), "shadowed-module openai-whisper -"),
    (
        traceback("AttributeError: 'DynamicCache' object has no attribute 'seen_tokens'", "TTS/gpt.py"),
        "missing-attribute - tts",
    ),
    (traceback(NO_KEYWORD, "espnet/a.py x = librosa.util.fetch_it(token=1)"), "unexpected-keyword librosa espnet"),
    (
        traceback(NO_KEYWORD, "speechbrain/a.py fetch_it(token=1)", "fetcher/checks.py return fn(*args, **kwargs)"),
        "unexpected-keyword fetcher speechbrain",
    ),
    (
        traceback(NO_KEYWORD, "speechbrain/a.py m.fetch_it(token=1)", "torch/amp/mode.py return fn(*args, **kwargs)"),
        "unexpected-keyword - speechbrain",
    ),
    (
        traceback("TypeError: stft() takes 1 positional argument but 3 were given", "TTS/a.py librosa.stft(y, n, h)"),
        "changed-arguments librosa tts",
    ),
    (
        traceback("ValueError: mode is no longer supported.", "lhotse/a.py", "datasets/load.py raise ValueError(text)"),
        "changed-behaviour datasets lhotse",
    ),
    (
        traceback("UnpicklingError: Weights only load failed. In PyTorch 2.6", "TTS/io.py", "torch/serialization.py"),
        "changed-behaviour torch tts",
    ),
    (traceback("UnpicklingError: Weights only load failed.", "TTS/io.py"), "changed-behaviour - tts"),
    ("Using cached av-10.0.0.tar.gz (2.4 MB)\n  error: subprocess-exited-with-error", "build-failed av -"),
    (traceback(SYMBOL.format("_kaldifeat.so", "_ZN2at4_ops5zeros4callE")), "undefined-symbol kaldifeat -"),
    (
        traceback(SYMBOL.format("nvidia/lib/libcusparse.so.12", "__nvJitLinkAddData_12_1"), "torch/__init__.py"),
        "undefined-symbol nvidia-nvjitlink torch",
    ),
    (
        traceback(
            "OSError: libcudart.so.13: cannot open shared object file",
            "lhotse/a.py",
            "torchaudio/a.py",
            "torch/_ops.py",
        ),
        "missing-library torchaudio lhotse",
    ),
    ("RuntimeError: Library cublas64_12.dll is not found or cannot be loaded", "missing-library ctranslate2 -"),
    (CODEC.format("libavutil.so.59: cannot open shared object file"), "missing-library torchcodec -"),
    (CODEC.format("/v/libtorchcodec_core7.so: undefined symbol: _ZN3c104cuda"), "undefined-symbol torchcodec -"),
    (
        traceback("ValueError: numpy.dtype size changed, may indicate binary incompatibility.", "pyworld/__init__.py"),
        "numpy-c-api numpy pyworld",
    ),
    (traceback("ImportError: Numba needs NumPy 2.1 or less.", "numba/__init__.py"), "unmet-requirement numpy numba"),
    (
        traceback(
            "ImportError: tokenizers>=0.14,<0.19 is required for a normal functioning of this module, but found "
            "tokenizers==0.13.3.",
            "transformers/utils/versions.py",
        ),
        "unmet-requirement tokenizers transformers",
    ),
    (
        "The conflict is caused by:\n    The user requested torch==2.0.1\n    k2 1.23.4 depends on torch==1.13.1",
        "unresolvable torch k2",
    ),
    (
        "No solution found when resolving dependencies:\n Because k2==1.23.4 depends on torch==1.13.1 and you require "
        "torch==2.0.1, we can conclude that your requirements are unsatisfiable.",
        "unresolvable torch k2",
    ),
    (
        traceback("ImportError: cannot import name 'Tag'", "asr/a.py from nemo.core import Tag"),
        "missing-name nemo-toolkit asr",
    ),
    (
        traceback(
            "TypeError: __init__() got an unexpected keyword argument 'a'", "espnet2/a.py kind(**args.encoder_conf)"
        ),
        "unexpected-keyword - espnet",
    ),
    (
        traceback("ValueError: Unexpected keyword arguments: `on_step`", "nemo/a.py", "torchmetrics/metric.py"),
        "unknown - torchmetrics",
    ),
    (
        traceback("NameError: name 'AudioDecoder' is not defined", "pyannote/audio/io.py"),
        "unknown - pyannote-audio",
    ),
    (
        traceback("RuntimeError: istft requires a complex-valued input tensor", "espnet2/a.py"),
        "changed-behaviour torch espnet",
    ),
    ("import k2\nterminate called after throwing an instance of 'std::bad_alloc'", "unknown - -"),
    (
        traceback("ImportError: LLVM is too old. Please update llvmlite.", "numba/a.py"),
        "unmet-requirement llvmlite numba",
    ),
    (
        traceback(
            "TypeError: Loop.check() takes 1 positional argument", "nemo/a.py", "lightning/loop.py self.check(a)"
        ),
        "changed-arguments - lightning",
    ),
    (
        traceback("ModuleNotFoundError: No module named 'torch'", "../pip-build-env-1/setuptools/build_meta.py"),
        "build-failed torch -",
    ),
    (
        traceback(
            "AttributeError: partially initialized module 'torchaudio' has no attribute 'lib'", "torchaudio/a.py"
        ),
        "unknown - torchaudio",
    ),
    ("RuntimeError: CUDA error: no kernel image is available for execution", "cuda-error - -"),
    ("RuntimeError: CUDA error: an illegal memory access was encountered\ntorch==2.1.0", "gpu-fault - -"),
    (traceback("AttributeError: 'NoneType' object has no attribute 'to'", "whisperx/a.py"), "unknown - whisperx"),
    (traceback("KeyError: 'x'", "lhotse/a.py") + "FutureWarning: y is deprecated in torch 2.1", "unknown - lhotse"),
]


def summary(found):
    return " ".join(found["error"][key] or "-" for key in ("kind", "package", "caller"))


@pytest.mark.parametrize(("text", "expected"), KINDS, ids=[expected for _, expected in KINDS])
def test_each_kind_however_it_is_pasted(text, expected):
    for journey in JOURNEYS.keys() - {"in a long log", "in JSON"}:
        assert summary(diagnose(text, journey)) == expected, journey


FILE, LINE = "/v/lib/python3.11/site-packages/nemo/core.py", "from huggingface_hub import HfFolder"
WINDOWS = r"C:\Users\A B\.venv\Lib\site-packages\nemo\__init__.py"


@pytest.mark.parametrize(
    "frame",
    [
        f"File {FILE}:31\n     30 import wrapt\n---> 31 {LINE}\n",
        f"File {FILE}:31, in load(name)\n---> 31 {LINE}\n",
        f"[{FILE}](https://localhost:8080/#) in <module>\n---> 31 {LINE}\n",
        f"\u2502 {FILE}:31 in <module>  \u2502\n\u2502 \u2771 31 {LINE} \u2502\n",
        f"{FILE}:31: in <module>\n    {LINE}\nE  ",
        f'[rank1]:   File "{WINDOWS}", line 31, in <module>\n[rank1]:     {LINE}\n[rank1]:',
        'File "C:\\v\\lib\\site-packages\\nemo_init_.py", line 31, in\n',
        'File "/opt/NeMo/nemo/core.py", line 31, in <module>\n',
    ],
    ids=["IPython", "IPython in a call", "Colab", "rich", "pytest", "Windows", "Markdown", "a checkout"],
)
def test_each_form_of_frame(frame):
    assert summary(diagnose(f"{frame} {NO_NAME}")) == "missing-name huggingface-hub nemo-toolkit"


UNDERSTOOD, PUZZLING = traceback(NO_NAME, "nemo/core.py"), traceback("KeyError: 3", "lhotse/cut.py")
LIBRARY = traceback("OSError: libavutil.so.58: cannot open shared object file", "torio/a.py")


@pytest.mark.parametrize(
    ("text", "package"),
    [
        (UNDERSTOOD + BECAUSE + LIBRARY, "huggingface-hub"),
        (UNDERSTOOD + HANDLING + PUZZLING, "huggingface-hub"),
        (LIBRARY + HANDLING + UNDERSTOOD, "huggingface-hub"),
        (f"DEBUG Failed to load FFmpeg6.\n{LIBRARY}\nINFO Done. {'.' * 100}\n{UNDERSTOOD}", "huggingface-hub"),
        (f"W dso_loader.cc:64] libcudart.so.11.0: cannot open shared object file\n{UNDERSTOOD}", "huggingface-hub"),
        (
            f"gcsfs 1.0 requires fsspec==1.0, but you have fsspec 2.0 which is incompatible.\n{UNDERSTOOD}",
            "huggingface-hub",
        ),
        (
            traceback("ModuleNotFoundError: No module named 'k2'", "speechbrain/k2_fsa.py")
            + BECAUSE
            + traceback("ImportError: Lazy import of LazyModule(k2_fsa) failed", "../inspect.py", "speechbrain/a.py"),
            "speechbrain",
        ),
        (f"{PUZZLING}\nI get another one:\n{UNDERSTOOD}", None),
        (f"{LIBRARY}\nI fixed that by installing FFmpeg. Now:\n{UNDERSTOOD}", "huggingface-hub"),
        (f"{LIBRARY}\n装上之后解决了\n{UNDERSTOOD}", "huggingface-hub"),
        (f"{LIBRARY}\n重装解决。\n{UNDERSTOOD}", "huggingface-hub"),
        (LIBRARY.replace("train.py", "tools/check_install.py") + UNDERSTOOD, "huggingface-hub"),
    ],
    ids=[
        "its cause",
        "hidden by a handler",
        "a fallback",
        "logged",
        "a warning",
        "pip's aside",
        "unasked",
        "someone else's",
        "mended",
        "mended in Chinese",
        "mended, in fewer words",
        "the template's",
    ],
)
def test_which_error_a_text_is_about(text, package):
    assert diagnose(text)["error"]["package"] == package


def test_a_numpy_that_is_too_old_is_not_advised_to_go_down():
    warning = "UserWarning: module compiled against API version 0x10 but this version of numpy is 0xf\n"
    text = diagnose(warning + traceback("RuntimeError: Numpy is not available", "whisper/audio.py"))["text"]
    assert ("a newer NumPy" in text, "<2" in text) == (True, False)


LIBPYTHON = "ImportError: libpython{}.so.1.0: cannot open shared object file"
PINS = "The conflict is caused by:\n    asr 1.0 depends on hub<2.1\n    tts 1.0 depends on hub{}\n"
SIZE = "ValueError: numpy.{} size changed, may indicate binary incompatibility. Expected 96 from C header, got 88"


@pytest.mark.parametrize(
    ("text", "said", "unsaid"),
    [
        (PINS.format("<2.1 and >=2.0.5"), "need not conflict", "Loosen"),
        (PINS.format(">=2.1"), "Loosen", "need not conflict"),
        ("RuntimeError: Could not load libtorchcodec. ...", "does not settle why", "Install"),
        (traceback(LIBPYTHON.format("3.11"), "k2/__init__.py"), "own shared library", "k2-python-mismatch"),
        (traceback(LIBPYTHON.format("3.10"), "k2/__init__.py"), "built for another Python", "own shared library"),
        (SIZE.format("ndarray"), "a newer NumPy", "numpy<2"),
        (SIZE.format("dtype"), "numpy<2", "a newer NumPy"),
        ("Could not fetch URL\nNo matching distribution found for k2", "could not reach", "index has no"),
        ("It fails oddly with torch==2.1.0", "No error was recognised", "Known issues"),
        ("WARNING: asr 3.13.0 does not provide the extra 'gpu'", "has no extra called gpu", "No error"),
        ("Could not find a version that matches joblib==0.13.2,>=0.14", "finds no joblib", "No error"),
        (
            "Because asr (1.0) depends on hub (<2) and tts (1.0) depends on hub (>=2), it fails",
            "finds no hub",
            "No error",
        ),
        (
            "LinkerError: [218] Call failed\nptxas fatal : Unsupported .version 6.3",
            "Unsupported .version 6.3",
            "No error",
        ),
        ("Driver Version: 390.87\nand\nDriver Version: 410.79 CUDA Version: 10.0", "390.87", "driver-cuda"),
        ("torch 2.1.0 fails with cuda-toolkit-11.5", "2.1.0", "cuda-toolkit-1 "),
    ],
)
def test_no_more_is_claimed_than_the_text_shows(text, said, unsaid):
    shown = diagnose(text)["text"]
    assert (said in shown, unsaid in shown) == (True, False), shown


def test_a_title_is_joined_with_its_traceback():
    found = diagnose(f"# {NO_NAME}\n\n{UNDERSTOOD}")
    assert (found["error"]["caller"], found["other_errors"]) == ("nemo-toolkit", [])


def test_a_version_that_someone_advises_is_not_blamed():
    found = diagnose(f"{UNDERSTOOD}\nFor me huggingface-hub 0.23.5 works.")
    assert "0.23.5" not in found["error"]["summary"] + found["bisect"]


def test_the_answer_comes_first_with_the_command_that_settles_it():
    write("a.txt", f"{UNDERSTOOD}huggingface_hub==1.0.1\nnemo-toolkit==1.23.0\ntorch==2.6.0")
    outcome = harness("doctor", "a.txt", env={"HARNESS_OFFLINE": "1"})
    assert outcome.out.splitlines()[0] == (
        "nemo-toolkit 1.23.0 uses huggingface_hub.HfFolder, which huggingface-hub 1.0.1 does not have."
    )
    assert "    harness doctor a.txt --solve\n" in outcome.out
    assert (outcome.code, "Known issues" in outcome.out, "Nearest" in outcome.out) == (0, False, False)


def test_what_is_not_settled_gets_its_innermost_package_its_whole_message_and_one_command():
    found = diagnose(traceback(f"RuntimeError: {'no ' * 200}\nand a second line", "nemo/a.py", "lhotse/cut.py"))
    error = found["error"]
    assert (error["settled"], error["package"], error["suspect"]) == (False, None, "lhotse")
    assert all(words in found["text"] for words in ("Not settled", "no and a second line", found["bisect"]))
    assert found["bisect"] == "harness doctor --solve -- python YOUR_SCRIPT.py"
    assert "cut off" in diagnose(PUZZLING.rpartition("KeyError")[0])["error"]["message"]


@pytest.mark.parametrize(
    ("name", "package", "suspect", "said", "unsaid"),
    [
        ("cosyvoice_garbled", None, None, "--package transformers --good 4.51.3 --bad 4.53.1", "Known"),
        ("cosyvoice_ruamel", None, "ruamel-yaml", "Not settled", "pip freeze`"),
        ("espnet_metadata", "numpy", None, "half installed", "Not settled"),
        ("fairseq_omegaconf", "pip", None, "Go back:\n    python -m pip install 'pip<24.1'", "Loosen"),
        ("funasr_sdpa", None, None, "--metric", "Known issues"),
        ("icefall_interop", None, "torch", "what(): Error: cannot set number of interop threads", "Known issues"),
        ("nccl_cu13", "nvidia-nccl-cu13", None, "ncclCommWindowRegister", "cu12"),
        ("pyannote_bad_alloc", None, None, "what(): std::bad_alloc", "3.4 "),
        ("sherpa_core", "sherpa-onnx", None, "needs libonnxruntime.so", "system"),
        ("speechbrain_hub", "huggingface-hub", None, "use_auth_token", "signature"),
    ],
)
def test_what_the_text_alone_says_of_the_hard_samples(name, package, suspect, said, unsaid):
    found = diagnose((SAMPLES / f"{name}.txt").read_text("utf-8"))
    error = found["error"] or {}
    assert (error.get("package"), error.get("suspect")) == (package, suspect)
    assert (said in found["text"], unsaid in found["text"]) == (True, False)


@pytest.mark.parametrize(
    ("text", "packages"),
    [
        ("It fails on numpy 2.1.0, but numpy==1.26.4 worked.", {"numpy": "2.1.0"}),
        ("Downgrading with librosa==0.9.2 fixes it", {}),
        ("It does not work with librosa 0.10.1", {"librosa": "0.10.1"}),
        ("I upgraded to librosa==0.10.1", {"librosa": "0.10.1"}),
        ("Fine-tuning on torch 2.11 is slow", {"torch": "2.11"}),
        ("环境是torch==2.1.0和numpy==2.0.1的\uff0c用numpy1.26.4就正常", {"torch": "2.1.0", "numpy": "2.0.1"}),
    ],
)
def test_a_version_that_worked_is_not_installed(text, packages):
    assert diagnose(text)["packages"] == packages


@pytest.mark.parametrize(
    ("text", "lead"),
    [
        (f"{PUZZLING}\nDowngrading with datasets==3.6.0 fixes it", ["datasets", "3.6.0", None]),
        ("After upgrading transformers, the words are cut off", ["transformers", None, None]),
        ("升级到torch 2.6以后很慢", ["torch", None, None]),
        ("I upgraded torch, and then I updated numpy. It hangs on torch 2.6", None),
        (f"{UNDERSTOOD}\nIt worked with librosa 0.9.2", None),
    ],
)
def test_what_the_text_points_to_is_a_lead(text, lead):
    found = diagnose(text)["lead"]
    assert (found and list(found.values())) == lead


CRASH = "Fatal Python error: Aborted\n\nCurrent thread 0x7f (most recent call first):\n" + "".join(
    f'  File "/v/lib/python3.11/site-packages/{name}/a.py", line 7 in run\n' for name in ("av", "lhotse")
)


@pytest.mark.parametrize(
    ("text", "suspect"),
    [
        (CRASH, "av"),
        ("terminate called after throwing an instance of 'Ort::Exception'", "onnxruntime"),
        ("Segmentation fault\ntorch==2.8.0\ntorchcodec==0.8.0", "torchcodec"),
        (traceback("pyarrow.lib.ArrowInvalid: Column 1 is short", "datasets/a.py") + "\nKeyError: 3", "datasets"),
        (traceback("RuntimeError: CUDA out of memory.", "nemo/a.py"), "nemo-toolkit"),
        (traceback("RuntimeError: Numpy is not available", "whisper/audio.py"), "numpy"),
    ],
)
def test_what_only_says_what_happened_is_not_settled(text, suspect):
    error = diagnose(text)["error"]
    assert (error["settled"], error["package"], error["suspect"]) == (False, None, suspect)


@pytest.mark.parametrize("word", ["a.", "a/b.so ", "TypeError: ", 'File "a.py", line 1 ', "torch 1 requires ", "C:\\a"])
def test_a_long_text_of_near_misses_is_read_in_linear_time(word):
    start = time.process_time()
    diagnose(word * (100_000 // len(word)))
    assert time.process_time() - start < 3


def test_the_advice_names_the_releases_of_ffmpeg_that_were_tried():
    attempts = "".join(f"libavutil.so.{number}: cannot open shared object file\n" for number in (59, 58, 57))
    error = write("error.txt", f"RuntimeError: Could not load libtorchcodec. Likely causes:\n{attempts}")
    assert "FFmpeg 5 or 6 or 7" in harness("doctor", error, "--json").json["error"]["advice"]


def test_a_release_that_pip_ignored_is_not_the_python():
    line = "ERROR: Ignored the following versions that require a different python version: 0.55.2 Requires-Python <3.5"
    assert (
        harness("doctor", write("error.txt", f"{line}\ntorch==2.1.0"), "--json").json["environment"]["python"] is None
    )
