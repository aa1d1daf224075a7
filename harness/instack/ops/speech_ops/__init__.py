"""The operations of k2, torchaudio, Numba and the frameworks."""
