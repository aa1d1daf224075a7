"""Decodes random scores with k2's dense search and with its transducer search. Usage: ``[SEEDS]``."""

import sys

import k2
import torch

TOKENS, FRAMES = 8, [20, 14]
DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")


def search_dense():
    log_probs = (3 * torch.randn(len(FRAMES), max(FRAMES), TOKENS)).log_softmax(-1).to(DEVICE)
    segments = torch.tensor([[row, 0, count] for row, count in enumerate(FRAMES)], dtype=torch.int32)
    graph = k2.create_fsa_vec([k2.ctc_topo(TOKENS - 1, device=DEVICE)])
    return k2.intersect_dense_pruned(graph, k2.DenseFsaVec(log_probs, segments), 6.0, 4.0, 2, 6)


def search_transducer(allow_partial):
    encoded, embeddings = 2 * torch.randn(len(FRAMES), max(FRAMES), TOKENS), torch.randn(TOKENS, TOKENS)
    graph = k2.trivial_graph(TOKENS - 1, device=DEVICE)
    config = k2.RnntDecodingConfig(TOKENS, decoder_history_len=2, beam=4.0, max_states=8, max_contexts=4)
    streams = k2.RnntDecodingStreams([k2.RnntDecodingStream(graph) for _ in FRAMES], config)
    for frame in range(max(FRAMES)):
        shape, contexts = streams.get_contexts()
        predicted = embeddings[contexts.long().cpu()]
        logits = encoded[shape.row_ids(1).long().cpu(), frame] + predicted[:, 0] / 2 + predicted[:, 1]
        streams.advance(logits.log_softmax(-1).to(DEVICE))
    streams.terminate_and_flush_to_streams()
    return streams.format_output(FRAMES, allow_partial)


for seed in range(int(sys.argv[1]) if sys.argv[1:] else 3):
    torch.manual_seed(seed)
    for lattice in (search_dense(), search_transducer(allow_partial=seed % 2 == 0)):
        k2.shortest_path(lattice, use_double_scores=True)
