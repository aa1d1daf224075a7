"""Compile a framing loop and a ufunc with Numba, and hold both to NumPy."""

import numba
import numpy as np


def frame_energies(wave, width):
    energies = np.empty(len(wave) // width, wave.dtype)
    for frame in range(len(energies)):
        energies[frame] = np.sum(wave[frame * width : (frame + 1) * width] ** 2)
    return energies


wave = np.sin(np.arange(1600, dtype=np.float32))
np.testing.assert_allclose(numba.njit(frame_energies)(wave, 160), frame_energies(wave, 160), rtol=1e-5)
rectify = numba.vectorize(["float32(float32)"])(lambda sample: max(sample, 0))
np.testing.assert_array_equal(rectify(wave), np.maximum(wave, 0))
