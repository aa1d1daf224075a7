"""Names a binary format that cannot be read here, and says what to do with it."""

from __future__ import annotations

import re

from harness.common.errors import BadInput

OPENFST = b"\xd6\xfd\xb2\x7e"
_NEEDS_CONTROLLER = "which only the `harness` commands read; `harness run --inputs` converts it for the cases"
_FORMATS = {
    OPENFST: f"a binary FST, {_NEEDS_CONTROLLER}",
    rb"fLaC|OggS|NIST_1A|RF64|FORM|ID3": f"audio, {_NEEDS_CONTROLLER}",
    rb"\S+ (\x00B)?" + OPENFST: "a binary Kaldi archive; print it with `lattice-copy ark:FILE ark,t:-`, or `fstcopy`",
    rb"(\S+ )?\x00B": "a binary Kaldi file; convert its matrices to .npy, as kaldiio can",
    rb"mmap lm ": "a binary KenLM model; pass the ARPA file that it was built from",
    rb"\x89HDF": "an HDF5 file; save the arrays that you need as .npz",
    rb"(?s).{4}ftyp|\x1aE\xdf\xa3": "an MP4 or WebM file; take out its audio with `ffmpeg -i FILE audio.flac`",
    rb"(?s).{257}ustar": "a tar archive, such as a .nemo model or a shard; unpack it with `tar -xf`",
    rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd": "compressed with bzip2, xz or zstd; unpack it, or pack it with gzip",
    rb"(?s)\n.\n.<(unk|blk|blank|pad)>": "a SentencePiece model; give it to `harness inspect BATCH --bpe-model`",
    rb"(?s)\x08.\x12.(pytorch|onnx)": "an ONNX model; save the tensors that you need as .npz",
}


def refuse_if_recognised(head: bytes) -> None:
    for magic, advice in _FORMATS.items():
        if re.match(magic, head):
            raise BadInput(advice)
