"""Captures a step of the published zipformer on a batch from lhotse. One utterance has more tokens than frames."""

import io
from pathlib import Path

import lhotse
import sentencepiece
import torch
from lhotse.dataset import K2SpeechRecognitionDataset, OnTheFlyFeatures
from train_zipformer import TOKENS, build

from harness.capture import capture


@capture
def compute_loss(model, sp, batch):
    tokens = sp.encode(batch["supervisions"]["text"], out_type=int)
    loss = model(batch["inputs"], batch["supervisions"]["num_frames"].long(), tokens)[0]
    if not torch.isfinite(loss):
        raise ValueError("the loss is not finite")
    return loss


def cut_of(folder, line, repeats):
    name, text = line.split(" ", 1)
    cut = lhotse.Recording.from_file(folder / f"{name}.wav").to_cut()
    cut.supervisions = [lhotse.SupervisionSegment(name, name, 0, cut.duration, text=" ".join([text.upper()] * repeats))]
    cut.custom = {"born": "1947-06-" + str(3).zfill(2), "patient": "P-" + str(42).zfill(4)}
    return cut


if __name__ == "__main__":
    audio = Path(__file__).parents[2] / "fixtures/audio"
    lines = sorted((audio / "transcripts.txt").read_text().splitlines(), key=len)
    cuts = lhotse.CutSet.from_cuts(cut_of(audio, line, 8 if at == 2 else 1) for at, line in enumerate(lines[2:6]))
    features = OnTheFlyFeatures(lhotse.Fbank(lhotse.FbankConfig(num_mel_bins=80)))
    batch = K2SpeechRecognitionDataset(input_strategy=features, return_cuts=True)[cuts]
    proto = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=(line.split(" ", 1)[1].upper() for line in lines),
        model_writer=proto,
        vocab_size=len(TOKENS),
        user_defined_symbols=["<blk>"],
        unk_id=1,
        bos_id=-1,
        eos_id=-1,
        minloglevel=2,
    )
    compute_loss(build()[0], sentencepiece.SentencePieceProcessor(model_proto=proto.getvalue()), batch)
