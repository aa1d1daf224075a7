"""Reads audio of any rate, width and number of channels, with libsndfile."""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np

from harness.common.errors import BadInput
from harness.common.formats.audio import SAMPLE_RATE, UNKNOWN_BYTES
from harness.common.formats.document import Document
from harness.common.formats.opening import MAX_BYTES, OpenedFile, check_size

_MAGIC = re.compile(
    rb"RIFF|RIFX|RF64|riff|fLaC|OggS|NIST_1A|FORM.{4}AIF|\.snd|caff|ID3[\x02-\x04]|\xff[\xf2\xf3\xfa\xfb]", re.S
)
_NAMES = {"wavex": "wav", "nist": "sphere"}
# libsndfile reads what is there, and tells only its log what the header promised.
_PROMISED_BYTES = re.compile(r"^data : (\d+) \(should be \d+\)", re.M)
_PROMISED_SAMPLES = re.compile(rb"\ANIST_1A.*?\nsample_count -i (\d+)", re.S)


def read(source: OpenedFile) -> Document | None:
    if not _MAGIC.match(source.head):
        return None
    import soundfile

    if source.head.startswith(b"NIST_1A") and b"embedded-shorten" in source.head[:1024]:
        raise BadInput("a SPHERE file compressed with Shorten; convert it with `sph2pipe -f wav`")
    try:
        with soundfile.SoundFile(source.stream) as audio:
            check_size(audio.frames * audio.channels * 4, MAX_BYTES, "its audio, or a stream of no stated length,")
            samples = audio.read(dtype="float32").T
            _refuse_if_cut(source.head, audio.extra_info, samples.shape[-1])
            name = audio.format.lower()
            return Document(_NAMES.get(name, name), samples, sample_rate=audio.samplerate)
    except soundfile.LibsndfileError as error:
        raise BadInput(f"audio that is damaged or cut short ({error.error_string.rstrip('.')})") from None


def _refuse_if_cut(head: bytes, log: str, samples: int) -> None:
    if (promised := _PROMISED_BYTES.search(log)) and int(promised[1]) < UNKNOWN_BYTES:
        raise BadInput(f"cut short: its header promises {int(promised[1]):,} bytes, and it has {samples:,} samples")
    if (count := _PROMISED_SAMPLES.match(head)) and int(count[1]) > samples:
        raise BadInput(f"cut short: its header promises {int(count[1]):,} samples, and it has {samples:,}")


def write_for_cases(path: Path, document: Document) -> None:
    """Write the first channel as the cases take it: 16 bits at 16 kHz."""
    import soundfile
    import soxr

    samples = np.atleast_2d(document.content)[0]
    if not np.isfinite(samples).all():
        raise BadInput("the audio holds NaN or infinite samples")
    samples = soxr.resample(samples, document.sample_rate, SAMPLE_RATE)
    soundfile.write(path, samples / np.abs(samples).max(initial=1), SAMPLE_RATE, "PCM_16", format="WAV")
