"""Saves a spectrum, whose edges depend on how librosa pads."""

import sys

import librosa
import numpy as np

samples = np.random.randn(4000).astype(np.float32)
np.save(sys.argv[1] + "/spectrum.npy", np.abs(librosa.stft(samples, n_fft=512)))
