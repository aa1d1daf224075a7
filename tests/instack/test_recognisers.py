"""The pretrained recognisers, their weights, and the HLG that decodes wav2vec2's emissions."""

import collections
import math
import shlex
import sys
from pathlib import Path

import numpy as np
import pytest

from harness.common.formats.lattice import FINAL_LABEL
from harness.common.pretrained import MODELS, WHISPER
from harness.common.reference.fsa import best_path, total_score
from harness.common.system.inventory import is_installed
from harness.instack.compare.transcripts import word_error_rate
from harness.instack.ops.references.losses import log_softmax
from harness.instack.pipeline.data import backoff_language
from harness.instack.pipeline.data.backoff_language import ACOUSTIC_SCALE, BACKOFF_TOKEN, BACKOFF_WORD
from harness.instack.pipeline.data.corpus import BLANK, transcripts, words
from harness.instack.pipeline.recorded import golden
from harness.instack.pipeline.table import STAGES
from tests.manual import commands
from tests.support import HERE, harness, make_wheel, run, write
from tools.golden.lattice_scores import check_lattice_scores

stacks = pytest.mark.stacks
TRANSFORMERS, K2 = "--stack=transformers", "--stack=torch1.12-k2"
EMISSIONS = "wav2vec2-base-960h-all-clips"


def leaving(fsa):
    """Each state's arcs, as a label, a destination, an output and a score."""
    arcs = collections.defaultdict(list)
    columns = (fsa.src, fsa.labels, fsa.dst, fsa.attributes["aux_labels"], fsa.scores)
    for source, *arc in zip(*(column.tolist() for column in columns), strict=True):
        arcs[source].append(arc)
    return arcs


def continuations(grammar, state):
    """Each word's score and next state, once for every history that the state can back off to."""
    for label, destination, _, score in grammar[state]:
        if label == BACKOFF_WORD:
            yield from ((word, end, score + rest) for word, end, rest in continuations(grammar, destination))
        else:
            yield label, destination, score


@pytest.mark.parametrize("order", [2, 3])
def test_each_history_of_the_grammar_has_probabilities_that_add_up_to_one(order):
    grammar = leaving(backoff_language.grammar(order))
    for state in list(grammar):
        own = {label for label, *_ in grammar[state]}
        scores = collections.defaultdict(list)
        for word, _, score in continuations(grammar, state):
            scores[word].append(score)
        assert set(scores) == {FINAL_LABEL, *range(1, len(words()))}
        assert sum(math.exp(max(found)) for found in scores.values()) == pytest.approx(1)
        assert (BACKOFF_WORD in own) != (len(own) == len(scores))


def test_the_lexicon_needs_disambiguation_symbols_for_prefixes_and_for_homophones():
    assert {BACKOFF_TOKEN + symbol for symbol in (0, 1, 2, 3)} <= set(backoff_language.lexicon().labels.tolist())


def viterbi(log_probs, beam=15):
    """Decode through L and G as they are, with nothing composed, determinised or removed."""
    lexicon, grammar = leaving(backoff_language.lexicon()), leaving(backoff_language.grammar(2))
    after = collections.defaultdict(list)
    for state in list(grammar):
        for word, end, score in continuations(grammar, state):
            after[state, word].append((end, score))

    def steps(spelling, history):
        """Follow one arc that reads a token, after any that read none."""
        for token, next_spelling, word, score in lexicon[spelling]:
            if token == 0 or token > BACKOFF_TOKEN:
                yield from ((*step, score + rest) for *step, rest in steps(next_spelling, history))
            elif token != BACKOFF_TOKEN:
                for next_history, rest in after[history, word] if word else [(history, 0)]:
                    yield token, next_spelling, next_history, word, score + rest

    active = {(0, 0, BLANK): (0.0, ())}
    for frame in [*map(dict, map(enumerate, log_probs.tolist())), {FINAL_LABEL: 0.0}]:
        reached = {}
        for (spelling, history, last), (total, said) in active.items():
            moves = [(token, spelling, history, 0, 0) for token in (BLANK, last)]
            moves += [step for step in steps(spelling, history) if step[0] != last]
            for token, *states, word, score in moves:
                if token in frame:
                    found = total + score + frame[token], (*said, word) if word > 0 else said
                    reached[(*states, token)] = max(found, reached.get((*states, token), found))
        best = max(reached.values())
        active = {key: found for key, found in reached.items() if found[0] > best[0] - beam}
    return best


def test_the_golden_lattices_best_paths_are_those_of_a_search_without_k2():
    emissions, decoded = golden(EMISSIONS), golden("k2-wav2vec2-decode")
    logits = emissions["logits"] * ACOUSTIC_SCALE
    check_lattice_scores(decoded["lattice"], {"logits": logits})
    for clip, fsa in enumerate(decoded["lattice"].fsas):
        score, said = viterbi(log_softmax(logits[clip, : emissions["lengths"][clip]]))
        outputs = fsa.outputs()
        assert tuple(word for arc in best_path(fsa) for word in outputs[arc]) == said
        assert " ".join(words()[word] for word in said) == decoded["transcripts"][clip]
        assert total_score(fsa, max) == pytest.approx(score, abs=1e-4)


def test_the_recognisers_err_a_little_and_the_grammar_mends_a_word():
    spoken = list(transcripts().values())
    greedy, decoded = golden(EMISSIONS), golden("k2-wav2vec2-decode")
    assert greedy["word_error_rate"] == word_error_rate(greedy["transcripts"], spoken) == 2 / 92
    assert word_error_rate(decoded["transcripts"], spoken) == 1 / 92
    assert 0 < golden("whisper-tiny-all-clips")["word_error_rate"] < 0.1


def test_no_frame_of_the_emissions_is_so_near_a_tie_that_rounding_would_move_a_timestamp():
    emissions = golden(EMISSIONS)
    for logits, frames in zip(emissions["logits"], emissions["lengths"], strict=True):
        assert np.diff(np.sort(logits[:frames])[:, -2:]).min() > 0.01


@pytest.fixture
def fetch(tmp_path):
    """Fetch for a stack that has a package named transformers, which is enough to be given the weights."""
    wheel = make_wheel(tmp_path, "transformers", "0.1")
    return lambda **env: harness("stacks", "fetch", HERE, f"--with={wheel}", "--json", env=env)


def reasons(outcome):
    assert outcome.code == 125
    return {model["name"]: model["reason"] for model in outcome.stack["models"]}


def test_a_stack_without_transformers_is_given_no_model():
    outcome = harness("stacks", "fetch", HERE, "--json")
    assert (outcome.code, outcome.stack["models"]) == (0, [])


def test_a_folder_that_lacks_a_file_or_holds_other_weights_is_refused(fetch):
    for name in WHISPER.files:
        write(f"my models/whisper-tiny/{name}", "version of a large file, which git has not pulled")
    wav2vec2, whisper = reasons(fetch(HARNESS_MODELS="my models")).values()
    assert wav2vec2 == f"{Path('my models/wav2vec2-base-960h').absolute()} has no model.safetensors"
    assert whisper.endswith(f"model.safetensors is not that of revision {WHISPER.revision}")


def test_a_framework_in_a_namespace_is_found_by_its_whole_name(monkeypatch):
    package = STAGES["pyannote-embedding"].needs[0]
    assert not is_installed(package)
    write("site/pyannote/audio/__init__.py", "")
    monkeypatch.syspath_prepend("site")
    assert is_installed(package)
    del sys.modules["pyannote"]


def statuses(outcome):
    return {result["stage"]: result["status"] for result in outcome.stack["results"]}


@stacks
def test_a_real_framework_trains_and_a_pretrained_model_transcribes():
    outcome = run(TRANSFORMERS, "--depth=quick", "--target=cpu", "-k", "transformers-wav2vec2 or whisper-tiny")
    assert (outcome.code, statuses(outcome)) == (0, {"transformers-wav2vec2": "pass", "whisper-tiny": "pass"})


@stacks
@pytest.mark.slow
def test_the_manuals_commands_and_then_one_recogniser_from_a_folder():
    shown = [shlex.split(line)[1:] for line in commands("docs/development/recognisers.md")["Pretrained recognisers"]]
    assert [harness(*words).code for words in shown] == [0, 0]
    found = statuses(harness("report", "harness-out", "--json"))
    assert (found["wav2vec2-base-960h"], found["whisper-tiny"]) == ("pass", "pass")

    models = harness("stacks", "fetch", TRANSFORMERS, "--json", env={"HF_HUB_OFFLINE": "1"}).stack["models"]
    assert [Path(model["folder"]).name for model in models] == [model.revision for model in MODELS.values()]
    Path("models").mkdir()
    Path("models/wav2vec2-base-960h").symlink_to(models[0]["folder"])
    env = {"HARNESS_MODELS": "models", "HF_HOME": str(Path("hub").absolute()), "HF_HUB_OFFLINE": "1"}
    outcome = run(TRANSFORMERS, "--depth=quick", "--target=cpu", "-k", "960h or whisper-tiny", env=env)
    found = statuses(outcome)
    assert (found["wav2vec2-base-960h"], found["whisper-tiny"]) == ("pass", "not-run")
    assert "`harness stacks fetch` gets them" in outcome.by_name()["test_stage[whisper-tiny]"]["reason"]


@stacks
def test_offline_and_with_an_empty_cache_nothing_is_downloaded():
    env = {"HARNESS_OFFLINE": "1", "HF_HOME": str(Path("hub").absolute())}
    found = reasons(harness("stacks", "fetch", TRANSFORMERS, "--json", env=env))
    assert found == dict.fromkeys(MODELS, "HARNESS_OFFLINE is set, and they are not in the hub's cache")


@stacks
def test_a_fault_in_compiling_the_graph_shows_on_a_bare_k2_stack():
    fault = write(
        "fault.py",
        """
        def back_off_is_free():
            import k2

            real = k2.remove_epsilon

            def remove_epsilon(fsa):
                fsa.scores = fsa.scores.masked_fill(fsa.labels == 0, 0.0)
                return real(fsa)

            k2.remove_epsilon = remove_epsilon
        """,
    )
    outcome = run(K2, f"--inject={fault}:back_off_is_free", "--target=cpu", "-k", "k2-wav2vec2")
    assert statuses(outcome) == {
        "k2-wav2vec2-decode": "mismatch",
        **{f"k2-wav2vec2-{step}": "pass" for step in ("nbest", "rescoring", "alignment")},
    }


@stacks
@pytest.mark.slow
def test_old_transformers_beside_k2_and_the_gradients_that_its_torch_gets_wrong():
    selection = "960h or whisper-tiny or transformers-"
    outcome = run("--stack=transformers4.49-k2", "--depth=quick", "--target=cpu", "-k", selection)
    assert {failure["stage"]: failure["known"] for failure in outcome.failures} == {
        "transformers-wav2vec2": "gelu-strided-gradient",
        "transformers-whisper": "gelu-strided-gradient",
    }
    assert {statuses(outcome)[stage] for stage in ("wav2vec2-base-960h", "wav2vec2-base-960h-k2", "whisper-tiny")} == {
        "pass"
    }


@stacks
@pytest.mark.slow
@pytest.mark.parametrize("stack", ["transformers", "pyannote"])
def test_every_stage_passes_on_the_stack_that_makes_its_golden_outputs(stack):
    names = [stage.name for stage in STAGES.values() if stage.stack == stack and stage.depth == "quick"]
    outcome = run(f"--stack={stack}", "--depth=quick", "--target=cpu", "-k", " or ".join(names))
    assert (outcome.code, {statuses(outcome)[name] for name in names}) == (0, {"pass"})
