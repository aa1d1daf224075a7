"""WAV files as samples, with no audio library."""

from __future__ import annotations

import wave
from pathlib import Path
from typing import IO

import numpy as np

from harness.common.errors import BadInput

SAMPLE_RATE = 16000


def read_wav(source: Path | IO[bytes]) -> np.ndarray:
    """The first channel of a 16-bit, 16 kHz file, as float32 in [-1, 1)."""
    try:
        with wave.open(str(source) if isinstance(source, Path) else source, "rb") as audio:
            channels, width, rate, count = audio.getparams()[:4]
            data = audio.readframes(count)
    except (wave.Error, EOFError) as error:
        raise BadInput(f"not a PCM WAV file ({error or 'cut short'})") from error
    if (width, rate) != (2, SAMPLE_RATE):
        raise BadInput(f"{8 * width}-bit audio at {rate} Hz; convert it to 16-bit at {SAMPLE_RATE} Hz")
    samples = np.frombuffer(data, "<i2", count=len(data) // 2)[::channels]
    return samples.astype(np.float32) / np.float32(32768)
