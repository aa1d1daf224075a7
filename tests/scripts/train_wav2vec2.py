"""Trains a tiny wav2vec2 of the transformers package, with its dropout and its masking, and decodes."""

import torch
from recipe_parts import DEVICE, TOKENS, main, padded, text
from transformers import Wav2Vec2Config, Wav2Vec2ForCTC


def build():
    config = Wav2Vec2Config(
        vocab_size=len(TOKENS),
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=64,
        conv_dim=[16] * 7,
        num_conv_pos_embeddings=16,
        num_conv_pos_embedding_groups=4,
        layerdrop=0.0,
    )
    model = Wav2Vec2ForCTC(config).to(DEVICE)
    return model, torch.optim.AdamW(model.parameters(), lr=1e-4)


def attention_mask(waves, lengths):
    return (torch.arange(waves.size(1), device=DEVICE) < lengths[:, None]).long()


def loss_of(model, waves, lengths, tokens):
    return model(waves, attention_mask(waves, lengths), labels=padded(tokens, -100)).loss


def decode(model, waves, lengths):
    best = model(waves, attention_mask(waves, lengths)).logits.argmax(-1).cpu()
    return [text(token for token in row.unique_consecutive().tolist() if token) for row in best]


if __name__ == "__main__":
    main(build, loss_of, decode)
