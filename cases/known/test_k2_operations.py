"""Faults in single operations of k2. The census checks the same operations on all other inputs."""

import numpy as np

from harness.common.errors import NotRun
from harness.instack.plugin.probes import probe

K2 = ["torch", "k2"]


def dense(log_probs):
    """Make a DenseFsaVec of one utterance's ``[frames, symbols]``."""
    import k2
    import torch

    return k2.DenseFsaVec(log_probs[None], torch.tensor([[0, 0, len(log_probs)]], dtype=torch.int32))


def best_score(lattice):
    return lattice.get_tot_scores(use_double_scores=True, log_semiring=False).item()


def require(name):
    import k2

    if not hasattr(k2, name):
        raise NotRun(f"this k2 has no {name}")


@probe("k2-rnnt-backward-memory", needs=K2)
def test_memory_of_the_simple_loss(on):
    import k2
    import torch

    require("rnnt_loss_smoothed")
    frames, size, vocabulary = 64, 32, 128
    am, lm = (torch.zeros(1, length, vocabulary, requires_grad=True) for length in (frames, size + 1))
    loss = k2.rnnt_loss_smoothed(lm, am, torch.ones(1, size, dtype=torch.int64), 0)
    with torch.autograd.profiler.profile(profile_memory=True) as profile:
        loss.backward()
    largest = max(event.self_cpu_memory_usage for event in profile.function_events)
    if largest < 4 * am.numel():
        raise NotRun("this torch's profiler does not see the memory of a backward pass")
    assert largest < 4 * am.numel() * size, f"backward allocates {largest // (4 * am.numel())} times the size of am"


@probe("k2-rnnt-prune-range-too-narrow", needs=K2, depth="quick")
def test_many_symbols_in_few_frames(on, workaround):
    import k2
    import torch

    require("rnnt_loss_smoothed")
    am, lm, symbols = torch.zeros(2, 12, 5), torch.zeros(2, 11, 5), torch.ones(2, 10, dtype=torch.int64)
    boundary = torch.tensor([[0, 0, 10, 12], [0, 0, 10, 2]])
    _, grads = k2.rnnt_loss_smoothed(lm, am, symbols, 0, boundary=boundary, return_grad=True)
    ranges = k2.get_rnnt_prune_ranges(*grads, boundary, s_range=6 if workaround else 5)
    am, lm = k2.do_rnnt_pruning(am, lm, ranges)
    loss = k2.rnnt_loss_pruned(am + lm, symbols, ranges, 0, boundary, reduction="none")
    assert loss.isfinite().all(), f"the losses are {loss.tolist()}"


@probe("k2-rnnt-refuses-lengths", needs=K2)
def test_more_symbols_than_frames(on, workaround):
    import k2
    import torch

    require("rnnt_loss_smoothed")
    am, lm = torch.zeros(1, 4 if workaround else 1, 5), torch.zeros(1, 5, 5)
    try:
        loss = k2.rnnt_loss_smoothed(lm, am, torch.ones(1, 4).long(), 0, boundary=torch.tensor([[0, 0, 4, 1]]))
    except AssertionError as error:
        raise AssertionError(f"4 symbols in 1 frame are refused: {error}") from None
    assert abs(loss.item() - 5 * np.log(5)) < 1e-4, f"the loss is {loss.item():.3f}"


@probe("k2-intersect-dense-unknown-label", needs=K2, depth="quick")
def test_a_label_beyond_the_vocabulary(on, workaround):
    """Label 5 of 3 is read from the next frame, which is still inside the tensor."""
    import k2
    import torch

    log_probs = torch.full((2, 3), -1.0)
    if workaround:
        log_probs = torch.nn.functional.pad(log_probs, [0, 3], value=-np.inf)
    graph = k2.linear_fsa([[5, 1]])
    whole = best_score(k2.intersect_dense(graph, dense(log_probs), 8))
    pruned = best_score(k2.intersect_dense_pruned(graph, dense(log_probs), 20, 8, 30, 1000))
    assert whole == pruned == -np.inf, f"a path with a label that the network lacks scores {whole}, and {pruned} pruned"


@probe("k2-from-str-large-aux-label", needs=K2, depth="quick")
def test_a_large_aux_label(on, workaround):
    import k2

    word = 2**24 + 1
    if workaround:
        fsa = k2.Fsa.from_openfst(f"0 1 1 {word} 0\n1", acceptor=False)
    else:
        fsa = k2.Fsa.from_str(f"0 1 1 {word} 0\n1 2 -1 -1 0\n2", acceptor=False)
    assert fsa.aux_labels[0].item() == word, f"{word} is read as {fsa.aux_labels[0].item()}"


@probe("k2-intersect-pruned-rounding-check", needs=K2)
def test_scores_that_round_by_two(on, workaround):
    """Adding -1 to this score rounds down in the forward pass, and taking it off again changes nothing."""
    import k2
    import torch

    log_probs = torch.tensor([[-(2.0**24) - 2] * 2, [-1.0] * 2])
    if workaround:
        log_probs = log_probs.log_softmax(-1)
    lattice = k2.intersect_dense_pruned(k2.linear_fsa([[1, 1]]), dense(log_probs), 20, 8, 30, 1000)
    assert lattice.num_arcs == 3, f"the lattice has {lattice.num_arcs} arcs of 3"


@probe("k2-intersect-pruned-overflow", needs=K2)
def test_many_arcs_in_a_long_utterance(on, workaround):
    """The first frame's arcs, times the frames, just pass 2**31."""
    import k2
    import torch

    frames, width = 2046, 2**20 + 8
    if workaround:
        frames = 2
    arcs = torch.tensor([[0, 1, 1, 0], [1, 1, 1, 0], [1, 2, -1, 0]], dtype=torch.int32)
    graph = k2.create_fsa_vec([k2.Fsa(arcs.repeat_interleave(torch.tensor([width, 1, 1]), dim=0))])
    lattice = k2.intersect_dense_pruned(graph, dense(torch.zeros(frames, 2)), 20, 8, 30, 1000)
    assert lattice.num_arcs == width + frames, f"the lattice has {lattice.num_arcs} arcs of {width + frames}"


@probe("k2-determinize-vector", needs=K2)
def test_determinize_a_vector(on, workaround):
    import k2

    fsas = k2.create_fsa_vec([k2.Fsa.from_str("0 1 1 1\n0 2 1 2\n1 3 -1 0\n2 3 -1 0\n3")])
    result = k2.create_fsa_vec([k2.determinize(fsas[0])]) if workaround else k2.determinize(fsas)
    assert (result.labels.tolist(), best_score(result)) == ([1, -1], 2), "the result is not the best path"


@probe("k2-swoosh-backward-stride", needs=K2)
def test_swoosh_of_one_channel(on, workaround):
    """The gradient is a view of a longer tensor, so that what is read by mistake is known."""
    import k2
    import torch

    require("swoosh_l")
    x = torch.full((3, 1), 50.0, requires_grad=True)
    upstream = torch.arange(1.0, 10)[:3].view(1, 3).t()
    output = k2.swoosh_l(x.flatten()).view(3, 1) if workaround else k2.swoosh_l(x)
    output.backward(upstream)
    assert torch.allclose(x.grad, 0.92 * upstream, rtol=0.01), f"the gradient is {x.grad.flatten().tolist()}"
