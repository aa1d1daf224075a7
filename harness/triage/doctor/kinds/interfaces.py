"""Reads the errors of a caller and a provider that are out of step: a missing module, name, attribute or keyword."""

from __future__ import annotations

import re

from harness.stacks.envinfo.names import (
    ABBREVIATIONS,
    FAMILIAR,
    PYTHON,
    REMOVED_FROM_PYTHON,
    distribution_of,
    usual_name,
)
from harness.triage.doctor.kinds.cause import DOTTED, NAME, Cause, Site, Use, row, stating

_OWNERS = {
    "transformers": r"\w+(For(CausalLM|CTC|ConditionalGeneration)|Tokenizer(Fast)?|FeatureExtractor)|(Seq2Seq)?"
    r"TrainingArguments|Seq2SeqTrainer|Generation(Config|Mixin)|\w*(Dynamic|Static|EncoderDecoder)Cache"
    r"|(GPT2|Llama|Qwen[23]|Wav2Vec2|Hubert|WavLM)[A-Z]\w+|Whisper(Config|Processor|(En|De)coder\w*|\w*Attention)"
    r"|AutomaticSpeechRecognitionPipeline",
    "huggingface_hub": r"hf_hub_\w+|snapshot_download|cached_download|Hf[A-Z]\w+",
    "faster_whisper": r"TranscriptionOptions|VadOptions|BatchedInferencePipeline",
    "pyannote.audio": r"Inference|DiarizeOutput|SpeakerDiarization|VoiceActivityDetection|PretrainedSpeakerEmbedding",
    "pytorch_lightning": r"Lightning(Module|DataModule)|ModelCheckpoint|DDP(Strategy|Plugin)",
    "lhotse": r"Cut(Set|Mix|Sampler)|(Mono|Mixed)Cut|\w*BucketingSampler|K2\w+Dataset|(Recording|Supervision)Set",
    "accelerate": r"Accelerator(State)?",
    "matplotlib": r"FigureCanvas\w+|_process_plot_var_args",
    "librosa": r"mel|melspectrogram|mfcc|pad_center",
    "torch": r"ReduceLROnPlateau|\w+LR|DataLoader",
}
"""Whose a class or a function is by the form of its name, where the paste shows no import of it."""
_NAMESAKES = {"whisper": "whisper", "ffmpeg": "ffmpeg or python-ffmpeg"}
"""Modules that an unrelated distribution installs too."""
_BUILT_IN = re.compile(r"NoneType|str|bytes|int|float|bool|list|tuple|dict|set|function|method|type|module")
_SAYS_CHANGED = re.compile(
    r"\b(?:was|were|been|is|are)\s+(?:now\s+)?(?:removed|deprecated|renamed)|no\s+longer\s+(?:support|avail|accept)"
    r"|[Cc]hanged\s+(?:the\s+default|behavio|in\b)|in\s+a\s+future\s+\w+\s+release|directly\.\s+Use\s"
)
_PASSES_ON = re.compile(r"\b(?:f|\w*fn|\w*func(?:tion)?|wrapped|forward_call|init)\(.{0,20}args")
_EITHER_WAY = "Take a release of {0} that has it, or one of the caller that fits this {0}."


def _lacking(site: Site, kind: str, use: Use, shown: str, change: str = "") -> Cause:
    """Say that a caller uses something that its provider lacks. ``change`` replaces the sentence's end."""
    if not site.may_be_installed(use.module):
        sentence = f"{site.who(None)} uses {shown}, which is not there. The text does not show whose module that is."
        return Cause(kind, sentence, caller=site.caller(None))
    package = site.provider(use.module)
    failing = next((frame for frame in site.frames if frame.function != "__getattr__"), None)
    if failing and failing.is_import and site.package_of(failing) == package and kind != "missing-attribute":
        sentence = (
            f"{site.named(package)} does not find its own {shown}, so it is incomplete, mixed, or for another Python."
        )
        advice = f"Restart Python. If that does not help, uninstall {package} and install it again."
        return Cause("broken-install", sentence, package, site.caller(package), advice, use)
    end = change or f"{site.named(package)} does not have"
    sentence, advice = f"{site.who(package)} uses {shown}, which {end}.", _EITHER_WAY.format(package)
    if package == PYTHON:
        advice = "Take a release of the caller that supports this Python and platform, or a Python that it supports."
    return Cause(kind, sentence, package, site.caller(package), advice, use, is_by_release=package != PYTHON)


def _missing_module(site: Site) -> Cause:
    module, kind = site["module"].rstrip("."), "missing-module"
    package, use = site.provider(module), Use(module)
    if since := REMOVED_FROM_PYTHON.get(module.partition(".")[0]):
        return _lacking(site, kind, use, module, f"Python {since} removed")
    if module == "pkg_resources":
        sentence = f"{site.who(package)} imports pkg_resources, which only a setuptools older than 82 installs."
        advice = 'Install "setuptools<82", or a release of the caller that no longer imports it.'
        return Cause(kind, sentence, package, site.caller(package), advice, use, is_by_release=True)
    if re.search(r"; \W?\w+\W? is not a package", site.ahead(120)):
        return _hidden(site, module.partition(".")[0])
    is_inner = "." in module and distribution_of(module) == distribution_of(module.rpartition(".")[0])
    if is_inner or (site.frames and site.package_of(site.frames[0]) == package):
        return _lacking(site, kind, use, module)
    if package == PYTHON:
        return Cause(kind, f"This Python lacks its module {module}.", PYTHON, site.caller(PYTHON), use=use)
    sentence = f"{site.who(package)} imports {module}, which is not installed for this Python, or not on its path."
    advice = "Check that the program runs with the Python that you installed into."
    if package in site.dump.packages:
        sentence = f"{site.who(package)} does not find {module}, though the text gives {site.named(package)}."
    elif site.knows(module):
        advice += f" If it does, install {package} as its own instructions say."
    else:
        advice += " A distribution's name may differ from its module's, so look it up before you install one."
    is_a_package = site.may_be_installed(module)
    return Cause(kind, sentence, package if is_a_package else None, site.caller(package), advice, use)


def _hidden(site: Site, module: str) -> Cause:
    package = site.provider(module) if site.knows(module) else None
    sentence = (
        f"The {module} that is imported is probably another file or folder of that name, which hides the real one."
    )
    advice = f'See which it is: python -c "import {module}; print({module})".'
    if module in _NAMESAKES:
        advice += f" The module comes from {package}; the distribution {_NAMESAKES[module]} is another project."
    return Cause("shadowed-module", sentence, package, site.caller(package), advice)


def _missing_name(site: Site) -> Cause:
    module, name = site["module"], site["name"]
    if not module:  # Python before 3.7 names none
        return Cause("missing-name", f"{site.who(None)} imports {name}, which is not there.", caller=site.caller(None))
    if site["path"] == "unknown location" and "." not in module:
        return _hidden(site, module)
    return _lacking(site, "missing-name", Use(module, name), f"{module}.{name}")


def _missing_attribute(site: Site) -> Cause:
    module, name = site["module"], site["name"]
    if module in _NAMESAKES and name in ("load_model", "load_audio", "input", "probe", "Error"):
        return _hidden(site, module)
    if module == "distutils":  # setuptools puts its own in place of Python's
        return _lacking(site, "missing-attribute", Use("setuptools"), f"distutils.{name}", "this setuptools lacks")
    return _lacking(site, "missing-attribute", Use(module, name), f"{module}.{name}")


def _removed_from_numpy(site: Site) -> Cause:
    change = f"NumPy {site['release']} removed"
    if "numpy" in site.dump.settled:
        change += f" (this is {site.dump.settled['numpy']})"
    return _lacking(site, "missing-attribute", Use("numpy", site["name"]), f"numpy.{site['name']}", change)


def _owner(site: Site, name: str) -> str | None:
    """Find the module that a class or a function is in: by the failing line, by the paste's code, or by its name."""
    spelt_out = rf"(?<![\w./])({DOTTED})\.{name}\("
    imported = rf"from\s+({DOTTED})\s+import\s+[\w, ]{{0,200}}?\b{name}\b"
    failing, text = "\n".join(frame.source for frame in site.frames[:3]), site.dump.text[:200_000]
    modules = re.findall(spelt_out, failing)
    if not modules:  # or else it is a method of some object, whatever the rest of the paste calls by that name
        modules = [*re.findall(imported, text), *re.findall(spelt_out, text)]
    by_name = (module for module, names in _OWNERS.items() if re.fullmatch(names, name))
    return _first_known(site, modules) or next(by_name, None)


def _first_known(site: Site, spellings: list[str]) -> str | None:
    for spelling in spellings:
        top, dot, rest = spelling.partition(".")
        module = ABBREVIATIONS.get(top, top) + dot + rest
        if site.knows(module) and distribution_of(module) != PYTHON:
            return module
    return None


def _missing_member(site: Site) -> Cause | None:
    owner, name = site["owner"], site["name"]
    if _BUILT_IN.fullmatch(owner):
        return None
    if "." in owner and site.knows(owner):
        module: str | None = owner.rpartition(".")[0]
    elif owner == "Tensor":
        return None  # far more often a tensor in place of something else than a method that went
    else:
        module = _owner(site, owner)
    if not module or module == "numpy":
        return None
    package = site.provider(module)
    sentence = f"{site.who(package)} uses {owner}.{name}, which this {site.named(package)} probably does not have."
    advice = _EITHER_WAY.format(package)
    return Cause("missing-attribute", sentence, package, site.caller(package), advice, is_by_release=True)


def _refused_call(site: Site) -> Cause:
    *qualifier, function = site["function"].split(".")
    callee = qualifier[-1] if qualifier else function
    calling = next((frame for frame in site.frames if not _PASSES_ON.search(frame.source)), None)
    source = calling.source if calling else ""
    if callee.strip("_") in ("init", "new") and (called := re.search(r"\b([A-Z]\w+)\(", source)):
        callee = called[1]
    module = _owner(site, callee) or _wrapping_module(site, function, callee)
    keyword = site["keyword"] or None
    given_to = re.search(rf"(?<![\w.])({DOTTED})\.({NAME})\([^()]*\b{keyword}=", source)
    if not module and given_to and (module := _first_known(site, [given_to[1]])):
        callee = function = given_to[2]  # it passed the keyword on to the function that the message names
    kind = "unexpected-keyword" if keyword else "changed-arguments"
    is_constructor = function.strip("_") in ("init", "new")
    call = f"{callee if is_constructor else site['function']}() with " + (
        f"the keyword {keyword}" if keyword else "arguments"
    )
    if not module:
        sentence = (
            f"{site.code_of(calling)} calls {call} that it does not take, and the text does not show whose it is."
        )
        return Cause(kind, sentence, caller=site.package_of(calling))
    package = site.provider(module)
    sentence = f"{site.who(package)} calls {call} that {site.named(package)} does not take."
    # A method's keywords cannot be asked for by the class's name.
    is_callable = callee == function or is_constructor
    use = Use(module, callee, keyword) if keyword and is_callable else None
    advice = f"Take a release of {package} that takes the call, or one of the caller that fits this {package}."
    return Cause(kind, sentence, package, site.caller(package), advice, use, is_by_release=True)


def _wrapping_module(site: Site, function: str, callee: str) -> str | None:
    """Find the package whose decorator passed the call on, since a package decorates its own functions."""
    wrappers: list[str] = []
    for frame in site.frames:
        if not _PASSES_ON.search(frame.source):
            is_the_call = re.search(rf"\b({function}|{callee})\(", frame.source)
            return wrappers[0] if wrappers and is_the_call else None
        if frame.module and frame.package not in ("hydra-core", "typeguard", "torch"):
            wrappers.append(frame.module.partition(".")[0])
    return None


def _announced(site: Site) -> Cause | None:
    """Read a message in which a package itself says that it has changed."""
    if not site.raised or site.found.start() > site.raised.start + len(site.raised.message) + 60:
        return None
    words = re.findall(r"([A-Za-z][\w-]+)\s+(?:v?\d+\.\d|release)", site.raised.message)
    named = next((name for name in map(usual_name, words) if name in FAMILIAR), None)
    raising = site.frames[0] if site.frames and re.match(r"raise\b", site.frames[0].source) else None
    package = named or site.package_of(raising)
    if not package:
        return None
    sentence = f"{site.who(package)} relies on something that {site.named(package)} says has changed."
    advice = f"Do as the message says, or take a newer release of the caller, or an older one of {package}."
    return Cause("changed-behaviour", sentence, package, site.caller(package), advice, is_by_release=True)


def _weights_only(site: Site) -> Cause | None:
    if "Unsupported operand" in site.ahead(1200):  # the file is no checkpoint, or is cut short
        return None
    frame = next((one for one in site.frames if one.package not in ("torch", "pytorch-lightning", "lightning")), None)
    caller = site.package_of(frame)
    sentence = (
        f"{site.named(caller) if caller else 'The code'} loads a file that holds more than tensors, "
        "which torch.load refuses by default from torch 2.6 on."
    )
    advice = (
        "Take a newer release of the caller, or allow the classes that the message names with "
        "torch.serialization.add_safe_globals. weights_only=False runs the file's code: only for files you trust."
    )
    return Cause("changed-behaviour", sentence, "torch", caller, advice)


_QUOTED_MODULE = rf"'\s?(?P<module>{DOTTED})\s?'"
ROWS = [
    row(rf"No module named {_QUOTED_MODULE}", _missing_module),
    row(
        rf"cannot import name '(?P<name>{NAME})\b'(?!\S{{0,2}} from partially)"
        rf"(?: from {_QUOTED_MODULE}(?: \((?P<path>[^()]{{1,300}})\))?)?",
        _missing_name,
    ),
    row(rf"np\.(?P<name>{NAME}) was removed in the NumPy (?P<release>\d\.\d+) release", _removed_from_numpy),
    row(rf"(?<!initialized\s)module {_QUOTED_MODULE} has no attribute '(?P<name>{NAME})", _missing_attribute),
    row(rf"No (?P<module>{DOTTED}) attribute (?P<name>{NAME})", _missing_attribute),
    row(rf"(?<![\w.])(?P<owner>{DOTTED})' object has no attribute '(?P<name>{NAME})", _missing_member),
    row(rf"type object '(?P<owner>{DOTTED})' has no attribute '(?P<name>{NAME})", _missing_member),
    row(
        rf"(?<![\w.])(?P<function>{DOTTED})\(\) (?:got an unexpected keyword argument '(?P<keyword>{NAME})"
        r"|takes (?:from )?\d+ (?:to \d+ )?positional|missing \d+ required|got multiple values for)",
        _refused_call,
    ),
    row(
        r"model must be a LightningModule|must be either None or (?:pytorch_)?lightning\.",
        stating(
            "mixed-packages",
            "pytorch-lightning",
            "The model and the Trainer probably come from the two Lightnings, pytorch_lightning and lightning.pytorch.",
            "Import the Trainer from the one that the model's package imports.",
        ),
    ),
    row(rf"'(?P<keyword>{NAME})' is an invalid keyword argument for (?P<function>{DOTTED})\(\)", _refused_call),
    row(
        r"numpy_2_0_migration_guide",
        stating(
            "changed-behaviour",
            "numpy",
            "The code relies on something that NumPy 2 changed.",
            'Take a newer release of the caller, or install "numpy<2".',
        ),
    ),
    row(r"Weights only load failed", _weights_only),
    row(
        r"mutable default .{0,120}?for field \w+ is not allowed",
        stating(
            "python-version",
            PYTHON,
            "A dataclass has a default that Python refuses from 3.11 on.",
            "Take a newer release of the package that defines it, or Python 3.10.",
        ),
    ),
    row(
        r"unsupported operand type\(s\) for \|: '(?:type|\w*GenericAlias)' and",
        stating("python-version", PYTHON, "The code writes a type as X | Y, which needs Python 3.10 or newer."),
    ),
    (_SAYS_CHANGED, _announced),
]
