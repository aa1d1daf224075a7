"""Fourier transforms."""

from __future__ import annotations

from typing import Any

from harness.instack.ops.draw import CallDraw, in_numpy
from harness.instack.ops.op import FULL_PRECISION, op
from harness.instack.ops.symbols import F, torch

_NORM = {"norm": (None, "ortho", "forward")}


@op("fft ifft rfft irfft hfft ihfft", types=(*FULL_PRECISION, "complex64"), effort=0.8)
def fourier(draw: CallDraw, name: str) -> Any:
    x = draw.any_main(least=1)
    dim, keywords = draw.dim(x), draw.keywords(n=(None, 16, 9, 2, 1), **_NORM)
    if name == "irfft" and not keywords["n"] and draw.flag("of rfft", 0.5):
        if draw.twin("its input"):
            return x.clone()
        return torch.fft.irfft(torch.fft.rfft(x, dim=dim, **keywords), x.shape[dim], dim, **keywords)
    draw.program.stays_finite = True
    if draw.is_numpy():
        return in_numpy(f"fft.{name}", x, axis=dim, **keywords)
    spectrum = getattr(torch.fft, name)(x, dim=dim, **keywords)
    if draw.program.twin:
        return spectrum
    return draw.option("then", spectrum, spectrum.abs(), spectrum.real, spectrum.conj() * spectrum, spectrum + 1)


@op("fftn rfftn irfftn fftshift", types=(*FULL_PRECISION, "complex64"), effort=0.4)
def fourier_of_several_axes(draw: CallDraw, name: str) -> Any:
    x = draw.any_main((3, 2, 4), least=1, most=300)
    keywords = {} if name == "fftshift" else draw.keywords(**_NORM)
    return getattr(torch.fft, name)(x, dim=draw.dims(x), **keywords)


@op("stft istft", types=FULL_PRECISION, effort=3)
def short_time_fourier(draw: CallDraw, name: str) -> Any:
    size, hop = draw.option("n_fft", 16, 15, 64, 400), draw.option("hop_length", 4, 3, 1, 7)
    frames = draw.size("frames", 12, most=300)
    x = draw.main(draw.batch(1, 16), size + hop * frames)
    width = draw.option("win_length", size, size - 3)
    window = draw.floats("window", torch.hamming_window(width), width)
    keywords = draw.keywords(center=(True, False), normalized=(False, True), onesided=(None, False))
    padding = draw.keywords(pad_mode=("reflect", "constant", "replicate"))
    spectrum = torch.stft(x, size, hop, width, window, return_complex=True, **keywords, **padding)
    if name == "istft":
        is_whole = size == width and not (x.shape[-1] - size) % hop
        length = x.shape[-1] if keywords["center"] or not is_whole else draw.option("length", None, x.shape[-1])
        if (keywords["center"] or is_whole) and draw.twin("its input"):
            return x.clone()
        return torch.istft(spectrum, size, hop, width, window, length=length, **keywords)
    if draw.twin("framing and a Fourier transform"):
        padded = F.pad(x[None], (size // 2,) * 2, padding["pad_mode"])[0] if keywords["center"] else x
        left = (size - width) // 2
        framed = padded.unfold(-1, size, hop) * F.pad(window, (left, size - width - left))
        transform = torch.fft.rfft if keywords["onesided"] is None else torch.fft.fft
        return transform(framed, norm="ortho" if keywords["normalized"] else None).transpose(1, 2)
    if draw.program.twin:
        return spectrum
    return draw.option("then", spectrum, spectrum.abs(), torch.view_as_real(spectrum).square().sum(-1))
