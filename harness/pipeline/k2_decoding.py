"""Lattice decoding with k2: CTC through HLG, and the transducer through LG with an n-best list."""

from __future__ import annotations

from typing import Any

import k2
import numpy as np
import torch
from torch import Tensor

from harness.formats.lattice import Lattice
from harness.pipeline import graphs
from harness.pipeline.corpus import CONTEXT, VOCABULARY, words
from harness.pipeline.k2_bridge import to_k2
from harness.pipeline.k2_losses import dense_fsas, require
from harness.pipeline.model import trained_model
from harness.pipeline.place import Place
from harness.pipeline.stages import CTC_BEAM, TRANSDUCER_BEAM

NUM_PATHS = 200


def transcripts_of(paths: k2.Fsa) -> list[str]:
    """The words on each linear FSA of a vector."""
    rows = [paths[index].aux_labels for index in range(paths.shape[0])]
    ids = [(row.values if isinstance(row, k2.RaggedTensor) else row).tolist() for row in rows]
    return [" ".join(words()[word] for word in row if word > 0) for row in ids]


def one_best(lattice: k2.Fsa) -> list[str]:
    return transcripts_of(k2.shortest_path(lattice, use_double_scores=True))


def hlg_decode(on: Place, logits: np.ndarray, lengths: np.ndarray) -> dict[str, Any]:
    dense, order = dense_fsas(on.tensor(logits).log_softmax(-1), on.tensor(lengths))
    lattice = k2.intersect_dense_pruned(
        k2.create_fsa_vec([graphs.hlg(on.device)]),
        dense,
        search_beam=20.0,
        output_beam=CTC_BEAM,
        min_active_states=30,
        max_active_states=10000,
    )
    lattice = k2.index_fsa(lattice, order.argsort().int().to(on.device))
    return {"lattice": lattice, "transcripts": one_best(lattice)}


def fast_beam_search(on: Place, encoded: np.ndarray, lengths: np.ndarray) -> dict[str, Any]:
    require("RnntDecodingStreams")
    model, frames = trained_model(on), on.tensor(encoded)
    config = k2.RnntDecodingConfig(VOCABULARY, CONTEXT, beam=TRANSDUCER_BEAM, max_states=2048, max_contexts=512)
    streams = k2.RnntDecodingStreams([k2.RnntDecodingStream(graphs.lg(on.device)) for _ in lengths], config)
    with torch.no_grad():
        for frame in range(frames.size(1)):
            shape, contexts = streams.get_contexts()
            current = frames[:, frame].index_select(0, shape.row_ids(1).long())
            streams.advance(model.next_token_logits(current, contexts.long()).log_softmax(-1))
    streams.terminate_and_flush_to_streams()
    lattice = streams.format_output(lengths.tolist())
    return {"lattice": lattice, "transcripts": one_best(lattice)}


def sample_paths(lattice: k2.Fsa, scale: float = 0.5) -> tuple[k2.Fsa, k2.RaggedShape]:
    """Random paths with distinct words, as linear FSAs, and their ``[utterance][path]`` shape."""
    scores = lattice.scores.clone()
    lattice.scores = scores * scale  # flatter scores give more distinct paths
    paths = k2.random_paths(lattice, use_double_scores=True, num_paths=NUM_PATHS)
    lattice.scores = scores
    word_ids = lattice.aux_labels.index(paths)
    word_ids = word_ids.remove_axis(word_ids.num_axes - 2).remove_values_leq(0)
    _, _, distinct = word_ids.unique(need_num_repeats=False, need_new2old_indexes=True)
    paths, _ = paths.index(distinct, axis=1, need_value_indexes=False)
    arcs = paths.remove_axis(0)
    linear = k2.linear_fsa(k2.ragged.index(lattice.labels.contiguous(), arcs).remove_values_eq(-1))
    linear.aux_labels, _ = lattice.aux_labels.index(arcs.values, axis=0, need_value_indexes=False)
    return linear, paths.shape.get_layer(0)


def path_lattices(lattice: k2.Fsa, paths: k2.Fsa, utterances: Tensor) -> k2.Fsa:
    """For each path, every alignment of its words. This is where k2-fsa/k2#1204 fails."""
    word_fsas = k2.invert(paths)
    del word_fsas.aux_labels
    word_fsas.scores.zero_()
    by_words = k2.arc_sort(k2.invert(lattice))
    with_loops = k2.linear_fsa_with_self_loops(word_fsas)
    return k2.top_sort(k2.connect(k2.intersect_device(by_words, with_loops, utterances, sorted_match_a=True)))


def nbest(on: Place, lattice: Lattice) -> dict[str, Any]:
    """The steps of icefall's ``fast_beam_search_nbest_LG`` that follow the search."""
    require("linear_fsa_with_self_loops")
    fsas = to_k2(on, lattice)
    paths, shape = sample_paths(fsas)
    totals = path_lattices(fsas, paths, shape.row_ids(1)).get_tot_scores(use_double_scores=True, log_semiring=True)
    best = k2.RaggedTensor(shape, totals).argmax()
    return {"scores": totals[best.long()], "transcripts": transcripts_of(k2.index_fsa(paths, best))}
