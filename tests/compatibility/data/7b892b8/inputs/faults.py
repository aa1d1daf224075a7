"""Damages torch and k2. Calling None adds no frame, so each failure's innermost frame is the harness's own."""

import k2
import torch


def break_libraries():
    for layer in (torch.nn.Sequential, torch.nn.LSTM, torch.nn.Embedding):
        layer.__call__ = None
    torch.nn.functional.ctc_loss = torch.stft = None
    k2.top_sort = k2.intersect_dense = k2.intersect_dense_pruned = k2.random_paths = None

    one_hot = torch.nn.functional.one_hot
    torch.nn.functional.one_hot = lambda *arguments: 2 * one_hot(*arguments)
