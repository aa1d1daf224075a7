"""A reduction and a search that the release left unfinished go on from their stored answers."""

from pathlib import Path

from tests.compatibility.examples import (
    BISECT,
    DATA,
    outcome_of,
    private_variables,
    released_keys,
    with_json,
)
from tests.support import harness, write


def restore(name, path):
    """Write a stored log with the keys that the release would have given it here."""
    text = (DATA / name).read_text("utf-8")
    for placeholder, key in released_keys().items():
        text = text.replace(placeholder, key)
    write(path, text)
    return len(text.strip().splitlines())


def test_a_reduction_repeats_no_stored_run():
    whole = outcome_of("reduce").json
    write("calls.txt", "")
    stored = restore("reduce.jsonl", "small.txt.reduce.jsonl")
    resumed = outcome_of("reduce").json
    assert (resumed["outcome"], resumed["signature"], resumed["after"]) == (
        "reduced",
        whole["signature"],
        whole["after"],
    )
    assert len(Path("calls.txt").read_text().splitlines()) == resumed["runs"] == whole["runs"] - stored


def test_a_search_repeats_no_stored_run():
    variables = private_variables()
    stored = restore("bisect.jsonl", f"cache/searches/{released_keys()['<search>']}.jsonl")
    resumed = harness(*with_json(BISECT), env=variables).json
    whole = outcome_of("bisect").json
    (culprit,) = resumed["culprits"]
    assert (culprit["last_good"], culprit["first_bad"], resumed["signatures"]) == ("1.1", "1.2", whole["signatures"])
    assert resumed["runs"] == whole["runs"] - stored
