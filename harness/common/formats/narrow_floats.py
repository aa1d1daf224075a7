"""Converts between float32 and the bits of the floats that torch has and NumPy lacks."""

from __future__ import annotations

import numpy as np

# By name: the bits of the mantissa, the exponent's bias, and the codes of NaN and of +inf and -inf.
FLOAT8 = {
    "float8_e4m3fn": (3, 7, [0x7F, 0xFF], []),
    "float8_e4m3fnuz": (3, 8, [0x80], []),
    "float8_e5m2": (2, 15, [0x7F, 0x7E, 0x7D, 0xFF, 0xFE, 0xFD], [0x7C, 0xFC]),
    "float8_e5m2fnuz": (2, 16, [0x80], []),
}


def _values(name: str) -> np.ndarray:
    """Give the value of each of the 256 codes."""
    bits, bias, nans, infinities = FLOAT8[name]
    exponent, mantissa = np.divmod(np.arange(128), 2**bits)
    sizes = (mantissa / 2**bits + (exponent > 0)) * 2.0 ** (np.maximum(exponent, 1) - bias)
    values = np.concatenate([sizes, -sizes]).astype(np.float32)
    values[nans] = np.nan
    values[infinities] *= np.inf
    return values


def widened(bits: np.ndarray, name: str) -> np.ndarray:
    if name in FLOAT8:
        return np.asarray(_values(name)[bits])
    wide = bits.astype(np.uint32)
    wide <<= 16
    return wide.view(np.float32)


def narrowed(values: np.ndarray, name: str) -> np.ndarray:
    """Undo :func:`widened`. A value that the type cannot hold is rounded towards zero."""
    bits = values.view(np.uint32)
    if name not in FLOAT8:
        return np.asarray(bits >> 16).astype(np.uint16)
    known = _values(name)
    codes = np.flatnonzero(~np.isnan(known))  # their float32 bits ascend: first the positive values, then the negative
    found = codes[np.searchsorted(known[codes].view(np.uint32), bits, "right") - 1]
    return np.where(np.isnan(values), FLOAT8[name][2][0], found).astype(np.uint8)
