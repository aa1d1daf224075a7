"""Reads audio of any rate, width and number of channels, with libsndfile."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from harness.common.errors import BadInput
from harness.common.formats.audio import SAMPLE_RATE, UNKNOWN_BYTES
from harness.common.formats.document import Document
from harness.common.formats.opening import MAX_BYTES, OpenedFile, check_size, naming

_MAGIC = re.compile(
    rb"RIFF|RIFX|RF64|riff|fLaC|OggS|NIST_1A|FORM.{4}AIF|\.snd|caff|ID3[\x02-\x04]|\xff[\xf2\xf3\xfa\xfb]", re.S
)
_NAMES = {"wavex": "wav", "nist": "sphere"}
# libsndfile reads what is there, and tells only its log what the header promised.
_PROMISED_BYTES = re.compile(r"^ *(?:data|SSND|Data Size|Riff size|riff) *: (\d+) \(should be (\d+)\)", re.M)
_PROMISED_SAMPLES = re.compile(rb"\ANIST_1A.*?\nsample_count -i (\d+)", re.S)
_STATED_LENGTH = re.compile(rb"Xing|Info|VBRI")
"""Without one of these, the length of an MP3 is an estimate."""
_BLOCK, _UNKNOWN_FRAMES = 2**16, 2**63 - 1


def is_audio(source: OpenedFile) -> bool:
    return bool(_MAGIC.match(source.head))


class AudioFile(contextlib.AbstractContextManager["AudioFile"]):
    """Audio that is read a block at a time. It is refused if it is cut short."""

    def __init__(self, source: OpenedFile, path: Path | None = None) -> None:
        """``path`` is named in each refusal."""
        import soundfile

        self._path = path
        with self._refusing():
            if source.head.startswith(b"NIST_1A") and b"embedded-shorten" in source.head[:1024]:
                raise BadInput("a SPHERE file compressed with Shorten; convert it with `sph2pipe -f wav`")
            self._file = audio = soundfile.SoundFile(source.stream)
            if audio.format == "OGG" and audio.frames == _UNKNOWN_FRAMES:  # as libsndfile before 1.2.2 tells it
                raise BadInput("cut short: its stream has no end")
            check_size(audio.frames * audio.channels * 4, MAX_BYTES, "its audio, or a stream of no stated length,")
            self.sample_rate, self.format = audio.samplerate, _NAMES.get(audio.format.lower(), audio.format.lower())
            self._frames = audio.frames
            if self.format == "mp3":
                self._frames = sum(block.shape[1] for block in self._blocks(_BLOCK))
            self._refuse_if_cut(source.head)
        self.shape: tuple[int, ...] = (audio.channels, self._frames) if audio.channels > 1 else (self._frames,)

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def blocks(self, frames: int) -> Iterator[np.ndarray]:
        """Yield the samples from the start, as ``[channels, frames]``."""
        with self._refusing():
            left = self._frames
            for block in self._blocks(frames):
                left -= block.shape[1]
                if left and block.shape[1] < frames:
                    break
                yield block
            if left:
                raise BadInput(f"cut short: it lacks {left:,} of the {self._frames:,} samples that its header promises")

    def _blocks(self, frames: int) -> Iterator[np.ndarray]:
        if self._file.seekable():
            self._file.seek(0)
        while len(block := self._file.read(frames, "float32", always_2d=True)):
            yield block.T

    @contextlib.contextmanager
    def _refusing(self) -> Iterator[None]:
        import soundfile

        with naming(self._path) if self._path else contextlib.nullcontext():
            try:
                yield
            except soundfile.LibsndfileError as error:
                raise BadInput(f"audio that is damaged or cut short ({error.error_string.rstrip('.')})") from None

    def _refuse_if_cut(self, head: bytes) -> None:
        log, frames = self._file.extra_info, self._frames
        for promised, present in _PROMISED_BYTES.findall(log):
            if int(present) + 1 < int(promised) < UNKNOWN_BYTES:  # some writers leave out a last byte of padding
                raise BadInput(f"cut short: its header promises {int(promised):,} bytes, and it has {frames:,} samples")
        if "Last page lacks an end-of-stream bit" in log:
            raise BadInput(f"cut short: its stream has no end, after {frames:,} samples")
        stated = 0
        if count := _PROMISED_SAMPLES.match(head):
            stated = int(count[1])
        elif self.format == "mp3" and _STATED_LENGTH.search(head):
            stated = self._file.frames
        if stated > frames:
            raise BadInput(f"cut short: its header promises {stated:,} samples, and it has {frames:,}")


def read(source: OpenedFile) -> Document | None:
    if not is_audio(source):
        return None
    with AudioFile(source) as audio:
        samples, start = np.empty(audio.shape, np.float32), 0
        for block in audio.blocks(_BLOCK):
            np.atleast_2d(samples)[:, start : start + block.shape[1]] = block
            start += block.shape[1]
        return Document(audio.format, samples, sample_rate=audio.sample_rate)


def write_for_cases(path: Path, document: Document) -> None:
    """Write the first channel as the cases take it: 16 bits at 16 kHz."""
    import soundfile
    import soxr

    samples = np.atleast_2d(document.content)[0]
    if not np.isfinite(samples).all():
        raise BadInput("the audio holds NaN or infinite samples")
    samples = soxr.resample(samples, document.sample_rate, SAMPLE_RATE)
    soundfile.write(path, samples / np.abs(samples).max(initial=1), SAMPLE_RATE, "PCM_16", format="WAV")
