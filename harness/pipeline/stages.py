"""The pipeline as a table. Reading it imports neither torch, Numba nor k2."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Mapping

from harness.pipeline import problems
from harness.pipeline.problems import Problem
from harness.records.target import KERNEL

CTC_BEAM, TRANSDUCER_BEAM = 8.0, 12.0


@dataclass(frozen=True)
class Stage:
    name: str
    function: str
    """``module:name`` within this package. It takes a ``Place`` and the inputs."""
    inputs: Mapping[str, str] | None = None
    """Each argument's source, as ``stage.output``. None: it runs on generated inputs only."""
    needs: tuple[str, ...] = ("torch",)
    traits: tuple[str, ...] = ()
    problem: Problem | None = None
    same_as: str | None = None
    """Another stage whose golden outputs this one must give too."""
    beam: float | None = None
    """How far below its best path the lattice was pruned."""
    float64: bool = True
    """False for k2's searches, whose golden outputs come from float32."""

    @property
    def reference(self) -> str:
        return f"harness.pipeline.{self.function}"

    @property
    def golden_name(self) -> str:
        return self.same_as or self.name

    def gather(self, outputs: Any) -> dict[str, Any]:
        """This stage's inputs. ``outputs(name)`` gives an earlier stage's outputs."""

        def fetch(source: str) -> Any:
            stage, *keys = source.split(".")
            value = outputs(stage)
            for key in keys:
                value = value[key]
            return value

        return {argument: fetch(source) for argument, source in (self.inputs or {}).items()}


def _from(source: str, *names: str) -> dict[str, str]:
    return {name: f"{source}.{name}" for name in names}


_K2, _NUMBA = ("torch", "k2"), ("torch", "numba")
_TARGETS = _from("clips", "targets", "target_lengths")
_FEATURES = _from("features", "features", "num_frames")
_ENCODED = _from("encoder", "encoded", "lengths")
_CTC_LOGITS = {"logits": "heads.ctc_logits", "lengths": "encoder.lengths"}
_TRANSDUCER = _from("heads.transducer", "logits", "lengths", "targets", "target_lengths")
_TRAINING = {**_FEATURES, **_TARGETS, "features": "specaugment.augmented"}

_TABLE = [
    Stage("features", "features:log_mel", _from("clips", "waves", "num_samples"), problem=problems.FEATURES),
    Stage(
        "specaugment",
        "spec_augment:spec_augment",
        {**_FEATURES, **_from("clips", "time_masks", "bin_masks")},
        _NUMBA,
        (KERNEL,),
        problems.SPEC_AUGMENT,
    ),
    Stage("encoder", "model:encode", _FEATURES),
    Stage("heads", "model:heads", {**_ENCODED, **_TARGETS}),
    Stage("ctc-loss", "losses:ctc", {**_CTC_LOGITS, **_TARGETS}, problem=problems.CTC),
    Stage("k2-ctc-loss", "k2_losses:ctc", {**_CTC_LOGITS, **_TARGETS}, _K2, problem=problems.CTC, same_as="ctc-loss"),
    Stage("k2-rnnt-loss", "k2_losses:rnnt", _TRANSDUCER, _K2, problem=problems.RNNT),
    Stage("backward", "training:backward", _TRAINING),
    Stage("k2-backward", "training:k2_backward", _TRAINING, _K2),
    Stage("optimizer", "training:optimizer_step", _from("backward", "grads")),
    Stage("ctc-greedy", "greedy:ctc_greedy", _CTC_LOGITS),
    Stage("transducer-greedy", "greedy:transducer_greedy", _ENCODED),
    Stage("k2-hlg-decode", "k2_decoding:hlg_decode", _CTC_LOGITS, _K2, beam=CTC_BEAM, float64=False),
    Stage("k2-fast-beam-search", "k2_decoding:fast_beam_search", _ENCODED, _K2, beam=TRANSDUCER_BEAM, float64=False),
    Stage("k2-nbest", "k2_decoding:nbest", _from("k2-fast-beam-search", "lattice"), _K2, float64=False),
    Stage("k2-connect", "fsa_algorithms:connect", needs=_K2, problem=problems.CONNECT),
    Stage("k2-top-sort", "fsa_algorithms:top_sort", needs=_K2, problem=problems.TOP_SORT),
    Stage("k2-arc-sort", "fsa_algorithms:arc_sort", needs=_K2, problem=problems.ARC_SORT),
    Stage("k2-scores", "fsa_algorithms:scores", needs=_K2, problem=problems.SCORES),
]
STAGES = {stage.name: stage for stage in _TABLE}
RECORDED = [stage for stage in _TABLE if stage.inputs]
"""The stages that run on the clips, each after those that it takes inputs from."""
