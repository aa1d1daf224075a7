"""Nothing private is in anything that a command writes or prints."""

import argparse
import base64
import collections
import datetime
import decimal
import gzip
import io
import json
import stat
import struct
import sys
import urllib.parse
import uuid
import zipfile
from pathlib import Path, PurePosixPath

import numpy as np
import pytest

from harness.common import redaction
from harness.common.formats.torch_writer import write_torch_file
from harness.common.records.signature import Failure
from harness.common.redaction import redact, redact_all, remember_arguments
from tests.stacks.index_server import serving
from tests.support import HERE, harness, make_wheel, write

TEXT, NUMBER, REAL = "Zebulon Quist", 19470603, 7654.25
TOKEN_IDS = [50258, 1911, 452, 2696, 1230, 307]
PASSWORD, IN_PATH, IN_QUERY = "hunter-2-pw", "pathsecret", "query-s3cret"
ARGUMENTS = {"--hf-token=": "open.sesame/1", "--password ": "Tr0ub4dor&3", "": "f3a9c1d27b84e6f05a1c9d3e7b2f8a64"}
VARIABLE = "variable-secret-7"
SCRIPT = """
    import os, sys
    print(sys.argv, os.environ["WANDB_API_KEY"])
    if "--write" in sys.argv:
        open(sys.argv[1] + "/said.txt", "w").write("called with " + " ".join(sys.argv[2:]))
        sys.exit()
    # The names of the entries are read, so none is just deleted.
    names = "inputs", "wrd", "xvector", "decoder_input_ids", "anything"
    raise ValueError(f"refused {sys.argv[2:6]}")
"""


class Numpy:
    """Has a value pickled as NumPy would. Our writer makes a plain number of a scalar, and a tensor of an array."""

    def __init__(self, value):
        self.value = value

    def __reduce_ex__(self, protocol):
        return self.value.__reduce_ex__(protocol)


def values_of_every_type():
    born = datetime.date(1947, 6, 3)
    plain = [TEXT, TEXT.encode(), bytearray(TEXT.encode()), NUMBER, REAL, complex(REAL, 0), decimal.Decimal(NUMBER)]
    plain += [born, datetime.datetime(1947, 6, 3, 12), PurePosixPath(TEXT), uuid.UUID(int=NUMBER), {TEXT}, TOKEN_IDS]
    plain += [{TEXT: 1, NUMBER: 1}, (TEXT, NUMBER), [REAL], collections.deque([TEXT]), argparse.Namespace(wrd=TEXT)]
    scalars = [np.str_(TEXT), np.bytes_(TEXT.encode()), np.float64(REAL), np.float32(REAL), np.int64(NUMBER)]
    arrays = [np.array([TEXT]), np.array([TEXT.encode()]), np.array([TEXT], object), np.array([NUMBER], "M8[s]")]
    tensors = [np.array(NUMBER), np.full(3, REAL), np.array([REAL], np.complex64), np.array(list(TEXT.encode()), "u1")]
    return [*plain, *map(Numpy, scalars + arrays), *tensors]


def spellings(secret):
    found = [secret.encode(encoding) for encoding in ("utf-8", "utf-16-le", "utf-16-be", "utf-32-le")]
    found += [urllib.parse.quote(secret, safe="").encode(), secret.encode().hex().encode()]
    found += [secret.replace("&", "&amp;").encode(), secret.replace("&", "\\&").encode()]
    for start in range(3):  # in Base64, the spelling depends on what comes before
        part = secret.encode()[start:]
        found.append(base64.b64encode(part[: len(part) // 3 * 3]))
    return found


def unpacked(content):
    """Give a file's bytes, followed by those of all that is packed or pickled in it."""
    parts = [content, content.decode("utf-8", "ignore").encode("latin1", "ignore")]  # as pickle's protocol 2 has bytes
    if content.startswith(b"\x1f\x8b"):
        parts.append(unpacked(gzip.decompress(content)))
    elif zipfile.is_zipfile(io.BytesIO(content)):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            parts += [unpacked(archive.read(name)) for name in archive.namelist()]
    return b"\n".join(parts)


def leaks(traces, outcomes, *folders):
    """List each trace that is in what was printed, or in the name or the content of a file that others may read."""
    places = {f"output {number}": (outcome.out + outcome.err).encode() for number, outcome in enumerate(outcomes)}
    for folder in folders:
        for path in Path(folder).rglob("*"):
            modes = (part.lstat().st_mode for part in (path, *path.parents[:-1]))
            is_private = folder == "cache" and not all(mode & (stat.S_IRWXG | stat.S_IRWXO) for mode in modes)
            if path.is_file() and not path.is_symlink() and not is_private:
                places[str(path)] = str(path).encode() + unpacked(path.read_bytes())
    return [(place, trace) for place, content in places.items() for trace in traces if trace in content]


def test_no_planted_secret_is_in_anything_that_any_command_writes(index, monkeypatch):
    monkeypatch.setenv("WANDB_API_KEY", VARIABLE)
    batch = {"inputs": np.full((1, 9, 4), REAL, np.float32), "wrd": TEXT, "decoder_input_ids": np.array([TOKEN_IDS])}
    write_torch_file(Path("batch.pt"), {**batch, "xvector": np.full(192, REAL), "anything": values_of_every_type()})
    np.save("x.npy", np.ones(1))
    write("step.py", SCRIPT)
    data = [*spellings(TEXT)[:4:3], str(NUMBER).encode(), struct.pack("<i", NUMBER), b"\x07\x9b\x06\x03"]
    data += [struct.pack(form, REAL) for form in (">d", "<d", "<f")] + [struct.pack("<3q", *TOKEN_IDS[1:4])]
    assert all(trace in unpacked(Path("batch.pt").read_bytes()) for trace in data)

    line = index.line("", "raise ValueError('broken')")
    for tool in ("numpy", "pytest", "pytest_xdist", "hypothesis"):
        index.add(tool.replace("_", "-"), "99.0", make=lambda to, _, *rest, tool=tool: make_wheel(to, tool, *rest))
    wheel = make_wheel(f"served/{IN_PATH}", "mine", "1.0").name
    login = "Basic " + base64.b64encode(f"me:{PASSWORD}".encode()).decode()
    with serving("served", authorization=login) as server:
        url = f"{server.url.replace('//', f'//me:{PASSWORD}@')}/{IN_PATH}/{wheel}?sig={IN_QUERY}"
        words = [*(word for name, value in ARGUMENTS.items() for word in (name + value).split()), url]
        step, built = ["--", "python", "step.py"], [f"--stack=python=3.{sys.version_info[1]}", f"--with=mine @ {url}"]
        writing = [*step, "{tmp}", "--write", *words]
        write("paste.txt", f"mine @ {url}\ntorch==1.13.1\nOSError: cannot fetch {url.replace(IN_PATH, 'a')}")
        write("matrix.toml", f'[stacks.mine]\npackages = ["mine @ {url}"]')
        write("heard.txt", f"fetch {url.replace(IN_PATH, ARGUMENTS[''])} with {VARIABLE}")
        write("said.txt", "fetch nothing")
        commands = [
            (1, "run", "-v", "--json", *built, "--out=out/run", *step, "-", *words),
            (125, "run", *built[:1], f"--with=mine @ {url.replace('1.0', '9.0')}", "--out=out/absent", *step),
            (0, "report", "out/run", "--json", "--out=out/report"),
            (0, "stacks", "list", "--matrix=matrix.toml", "--json"),
            (0, "stacks", "plan", "--matrix=matrix.toml", "--stack=mine", "--json"),
            (0, "stacks", "fetch", "--matrix=matrix.toml", "--stack=mine", "--json"),
            (125, "stacks", "fetch", built[0], f"--with=mine @ {url.replace('1.0', '9.0')}"),
            (1, "compare", "heard.txt", "said.txt"),
            (1, "compare", "heard.txt", "said.txt", "--json"),
            (2, "compare", url, "paste.txt"),
            (0, "doctor", "paste.txt", "--json"),
            (0, "diff", HERE, "--target=cpu", "--save=out/baseline", *writing),
            (0, "diff", HERE, "--target=cpu", "--baseline=out/baseline", "--out=out/diff", "--json", *writing),
            (1, "locate", HERE, "--out=out/locate", "--json", *step, "-", *words),
            (0, "reduce", "x.npy", "-o", "out/small.npy", HERE, "--json", *step, "{}", *words),
            # It is written, though this index has no NumPy to check it with.
            (125, "bundle", "x.npy", "-o", "out/plain.zip", HERE, "--json", *step, "{}", *words),
            (
                0,
                "bisect",
                *line,
                *built[1:],
                "--out=out/bisect",
                "--json",
                "--",
                "python",
                "-c",
                "import thing",
                *words,
            ),
            (2, "inspect", url),
        ]
        outcomes = [harness(*arguments) for _, *arguments in commands]
        assert server.requests
    write("step.py", SCRIPT.replace(" {sys.argv[2:6]}", ""))
    anonymize = ["bundle", "batch.pt", "-o", "out/anonymous.zip", HERE, "--anonymize"]
    outcomes.append(harness(*anonymize, *step, "{}", "--speaker", TEXT, *words))
    outcomes.append(harness("replay", "out/anonymous.zip", HERE, "--yes", "--repeat=1", "--out=out/replay"))
    assert [outcome.code for outcome in outcomes] == [*(code for code, *_ in commands), 125, 1]
    secrets = [PASSWORD, IN_PATH, IN_QUERY, VARIABLE, *ARGUMENTS.values()]
    traces = [trace for secret in secrets for trace in spellings(secret)]
    assert leaks(traces, outcomes, "out", "cache") == []
    assert leaks(data, outcomes[-2:], "out") == []
    pruned = harness("stacks", "prune", "--days=0", "--json")  # last, since it empties the cache
    assert (pruned.code, bool(pruned.json["removed"]), leaks(traces, [pruned])) == (0, True, [])


def test_a_secret_in_the_command_of_a_stack_is_in_nothing(monkeypatch):
    monkeypatch.setenv("HARNESS_CACHE_DIR", str(Path("cache").resolve()))
    prefix = ["env", f"DB_PASSWORD={PASSWORD}", sys.executable]
    write("matrix.toml", f"[stacks.mine]\ncommand = {json.dumps(prefix)}")
    run = ["run", "-v", "--stack", " ".join(prefix), "--resume", "--", "python", "-c", "pass"]
    outcomes = [harness(*run), harness(*run), harness("stacks", "list", "--matrix=matrix.toml", "--json")]
    assert ([outcome.code for outcome in outcomes], "nothing is left to run" in outcomes[1].err) == ([0, 0, 0], True)
    assert leaks(spellings(PASSWORD), outcomes, "harness-out", "cache") == []


@pytest.fixture
def _nothing_remembered(monkeypatch):
    monkeypatch.setattr(redaction, "_remembered", {})


@pytest.mark.usefixtures("_nothing_remembered")
@pytest.mark.parametrize(
    ("text", "redacted"),
    [
        ("at https://me:p@ss@host.example/a/b.whl", "at https://host.example/a/b.whl"),
        ("https://host.example/a.whl?v=2&token=abc#sha256=1", "https://host.example/a.whl?v=2&token=REDACTED#sha256=1"),
        ("https://host.example/t/a1b2c3d4e5f6g7h8/simple/", "https://host.example/t/REDACTED-e116b146/simple/"),
        ("retries exceeded with url: /a?Signature=abcdefghij", "retries exceeded with url: /a?Signature=REDACTED"),
        ("login with hf_" + "aB3" * 11, "login with REDACTED"),
        ("{'Authorization': 'Bearer abc123xyz789'}", "{'Authorization': 'Bearer REDACTED'}"),
        ('API_KEY = "abc123xyz789"', 'API_KEY = "REDACTED"'),
    ],
)
def test_a_secret_is_known_by_its_form(text, redacted):
    assert redact(text) == redacted
    assert json.loads(redact(json.dumps(text))) == redacted


@pytest.mark.usefixtures("_nothing_remembered")
@pytest.mark.parametrize(
    "word",
    [
        "+wandb.api_key=SECRET",
        "--env=API_KEY=SECRET",
        "seed=1,password=SECRET,epochs=2",
        '{"api_key": "SECRET", "seed": 1}',
        '--config={"hf_token":"SECRET"}',
        "--header=Authorization: Bearer SECRET",
    ],
)
def test_a_secret_is_known_by_its_name_inside_an_argument(word):
    remember_arguments(["--", "train", word.replace("SECRET", "open.sesame")])
    assert redact(word.replace("SECRET", "open.sesame")) == word.replace("SECRET", "REDACTED")


def test_each_name_of_a_secret_counts_in_any_text():
    names = "token secret passwd Passphrase credentials api_key accessKey private-key LICENSE_KEY authorization"
    assert [name for name in names.split() if redact(f"{name}=abc123xyz789") != f"{name}=REDACTED"] == []


@pytest.mark.usefixtures("_nothing_remembered")
def test_a_speech_command_keeps_its_tokens_and_keys():
    command = "python decode.py --tokens data/tokens.txt --blank-token <blank> --token-type bpe --token 500"
    command += " --sort-key valid_loss --second-pass beam_search --exp-dir pruned_transducer_stateless7_streaming"
    command += " --lang-token <|en|> --max-token 200000 --utt-key 1089-134686-0000 --exp wav2vec2base960h"
    command += " --voice sk-SK-ViktoriaNeural-0001 --model hf_Wav2Vec2ForCTCFineTuned"
    command += f" --revision {'a1' * 20} commit={'b2' * 20} git+ssh://git@github.com/k2-fsa/k2"
    command += f" git+https://github.com/k2-fsa/k2@{'a1' * 20} https://host.example/whl/cu118/torch-2.1.2.whl?v=2"
    remember_arguments(["--", *command.split()])
    assert (redact(command), redact_all(command.split())) == (command, command.split())


@pytest.mark.usefixtures("_nothing_remembered")
@pytest.mark.parametrize("name", ["transformers", "sentencepiece", "LibriSpeech", "wav2vec2-base", "2.1.2+cu118"])
def test_a_name_in_a_private_url_stays_everywhere_else(name):
    remember_arguments([f"--with=https://host.example/{name}/a.whl?of={name}", f"ssh://{name}@host.example"])
    assert redact(f"/data/{name}/a: {name} is missing") == f"/data/{name}/a: {name} is missing"


@pytest.mark.usefixtures("_nothing_remembered")
def test_a_password_that_is_an_ordinary_word_goes_only_after_its_option():
    remember_arguments(["--", "sh", "-c", "login --password pass", "--password", "pass"])
    result = {"status": "pass", "case": "login --password pass", "selection": ["--password", "pass"]}
    hidden = {"status": "pass", "case": "login --password REDACTED", "selection": ["--password", "REDACTED"]}
    assert redact_all(result) == hidden


@pytest.mark.usefixtures("_nothing_remembered")
@pytest.mark.parametrize(
    "form",
    ["https://host.example/nightly-{}/a.whl", "https://host.example/watch?v=dQw4w9WgXc{}", "f3a9c1d27b84e6f05a1c9d3{}"],
)
def test_what_only_may_be_a_secret_still_tells_two_things_apart(form):
    words = [form.format(1), form.format(2)]
    remember_arguments(["--", *words])
    hidden = redact_all(words)
    assert len({*words, *hidden}) == 4
    remember_arguments(["--", *hidden])  # as when stored results are read
    assert redact_all(hidden) == hidden


def test_a_checksum_is_no_part_of_a_signature():
    texts = [f"cannot fetch https://host.example/a?request=abcdefgh{letter}" for letter in "xy"]
    first, second = (Failure.of_parts("error", "OSError", text, "", "") for text in texts)
    assert (first.signature == second.signature, first.reason == second.reason) == (True, False)


def test_a_plain_password_is_hidden_in_a_url_that_is_taken_for_a_path():
    outcome = harness("inspect", "https://me:swordfish@host.example/a.pt")
    assert (outcome.code, "swordfish" in outcome.err) == (2, False)


def test_a_baseline_tells_two_urls_apart_and_not_two_passwords():
    write("step.py", "import sys; open(sys.argv[1] + '/best.txt', 'w').write(open('answer').read())")
    command = ["--target=cpu", "--", "python", "step.py", "{tmp}"]
    write("answer", "best match https://me:old-password@host.example/watch?v=dQw4w9WgXcQ")
    assert harness("diff", HERE, "--save=baseline", *command).code == 0
    for video, code in (("dQw4w9WgXcQ", 0), ("jNQXAC9IVRw", 1)):
        write("answer", f"best match https://me:new-password@host.example/watch?v={video}")
        assert harness("diff", HERE, "--baseline=baseline", *command).code == code


def test_a_run_with_a_secret_resumes_and_one_that_was_stored_reaches_no_report():
    command = ["--", "python", "-c", "import sys; print(sys.argv); sys.exit(3)", f"--token={PASSWORD}"]
    assert harness("run", HERE, *command).code == 1
    assert "nothing is left to run" in harness("run", HERE, "--resume", *command).err
    (results,) = Path("harness-out/results").glob("*.jsonl")
    results.write_text(results.read_text().replace("REDACTED", PASSWORD))  # as an earlier release wrote it
    assert leaks([PASSWORD.encode()], [harness("report", "harness-out", "--out=out", "--json")], "out") == []
