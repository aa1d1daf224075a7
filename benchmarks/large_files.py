"""``compare`` and ``inspect`` on recordings, transcripts, manifests and language models of real sizes."""

from __future__ import annotations

import gzip
import json
import multiprocessing
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.table import Row, beside, cost_of, cost_of_harness

_PEERS = "--stack=python=3.11,torch=2.13.0,lhotse=latest,urllib3=latest,jiwer=latest"
_SOUNDFILE = "import sys, soundfile; a, b = (soundfile.read(p, dtype='float32')[0] for p in sys.argv[1:]); "
_SOUNDFILE += "print(abs(a - b).max())"
_JIWER = (
    "import sys, jiwer; a, b = (open(p).read().splitlines() for p in sys.argv[1:]); del b[777]; print(jiwer.wer(b, a))"
)
_LHOTSE = "import sys, lhotse; print(len(lhotse.load_manifest(sys.argv[1])))"
_KALDILM = "import sys, kaldilm; kaldilm.arpa2fst(sys.argv[1], sys.argv[1] + '.fst'); print(0)"


def _write_inputs(folder: Path) -> None:
    random = np.random.default_rng(0)
    samples = random.integers(-9000, 9000, 3600 * 16000, np.int16)
    soundfile.write(folder / "a.wav", samples, 16000)
    samples[len(samples) // 2] += 5000
    soundfile.write(folder / "b.wav", samples, 16000)

    vocabulary = np.array(["".join(random.choice(list("abcdefghijklmnop"), 9)) for _ in range(100_000)])
    words = random.choice(vocabulary[:5000], (100_000, 12))
    (folder / "b.txt").write_text("\n".join(map(" ".join, words)))
    words[np.arange(len(words)), random.integers(12, size=len(words))] = "wrong"
    (folder / "a.txt").write_text("\n".join(map(" ".join, np.delete(words, 777, 0))))

    with gzip.open(folder / "cuts.jsonl.gz", "wt", compresslevel=1) as stream:
        for number in range(300_000):
            stream.write(json.dumps(_cut(f"cut-{number}", " ".join(words[number % len(words)]))) + "\n")

    unigrams, followers = ["<s>", "</s>", *dict.fromkeys(vocabulary.tolist())], 70
    with (folder / "lm.arpa").open("w") as stream:
        stream.write(f"\\data\\\nngram 1={len(unigrams)}\nngram 2={(len(unigrams) - 2) * followers}\n\n\\1-grams:\n")
        stream.writelines(f"-5.0\t{word}\t-0.5\n" for word in unigrams)
        stream.write("\n\\2-grams:\n")
        for word in unigrams[2:]:
            chosen = 1 + random.choice(len(unigrams) - 1, followers, replace=False)
            stream.writelines(f"-2.34567\t{word} {unigrams[other]}\n" for other in chosen.tolist())
        stream.write("\n\\end\\\n")

    (folder / "lines.gz").write_bytes(gzip.compress(b"a\n" * 31_000_000))


def _cut(name: str, text: str) -> dict[str, object]:
    span = {"id": name, "start": 0, "duration": 12.5, "channel": 0}
    source = {"type": "file", "channels": [0], "source": f"audio/{name}.flac"}
    recording = {"id": name, "sources": [source], "sampling_rate": 16000, "num_samples": 200_000, "duration": 12.5}
    supervision = {**span, "recording_id": name, "text": text, "language": "English", "speaker": "103"}
    return {**span, "supervisions": [supervision], "recording": recording, "type": "MonoCut"}


def measure() -> Iterator[Row]:
    peers = cost_of_harness("stacks", "fetch", _PEERS).answer["stacks"][0]["python"]
    with tempfile.TemporaryDirectory(prefix="harness-bench-") as name:
        folder = Path(name)
        # Elsewhere, since a child's peak memory starts from its parent's.
        writer = multiprocessing.get_context("spawn").Process(target=_write_inputs, args=[folder])
        writer.start()
        writer.join()

        pair = folder / "a.wav", folder / "b.wav"
        ours, peer = cost_of_harness("compare", *pair, code=1), cost_of(sys.executable, "-c", _SOUNDFILE, *pair)
        yield beside("`compare` of two recordings of an hour", ours, "soundfile and NumPy", peer, "400 MB")

        pair = folder / "a.txt", folder / "b.txt"
        ours, peer = cost_of_harness("compare", *pair, code=1), cost_of(peers, "-c", _JIWER, *pair)
        yield beside("`compare` of 100,000 lines with no ids", ours, "jiwer, told which line is missing", peer, "10 s")

        cuts = folder / "cuts.jsonl.gz"
        ours, peer = cost_of_harness("inspect", cuts), cost_of(peers, "-c", _LHOTSE, cuts)
        yield beside("`inspect` of 300,000 cuts", ours, "lhotse", peer, "faster")

        arpa = folder / "lm.arpa"
        ours, peer = cost_of_harness("inspect", arpa), cost_of(sys.executable, "-c", _KALDILM, arpa)
        yield beside(f"`inspect` of an ARPA of {arpa.stat().st_size / 1e6:.0f} MB", ours, "kaldilm", peer, "read")

        refusal = cost_of_harness("inspect", folder / "lines.gz", code=2)
        yield "Refusing a 60 KB gzip of 31 million lines", str(refusal), "", "", "1 s"
