"""The `figures` verb: matches each figure with the runs that it can be drawn from."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import matplotlib as mpl
from matplotlib.figure import Figure

from debiaskit.harness import Output, UserError, log
from debiaskit.harness.training import open_run
from debiaskit_bmnist._commands import Figures
from debiaskit_bmnist._figures import embedding, features, grad_cam, gradients, mining, training
from debiaskit_bmnist._figures.style import RC, Run
from debiaskit_bmnist._task import TASK

_STUDY_STEPS = 400


class _Need(NamedTuple):
    words: str
    met_by: Callable[[Run], bool]


_ANY = _Need("a run", lambda run: True)
_COLOURED = _Need("a run on coloured digits", lambda run: run.experiment.config.dataset != "mnist")
_MAIN_STAGE = _Need(
    "a run on coloured digits, of another method than mine",
    lambda run: _COLOURED.met_by(run) and bool(run.result["oracle"]),
)
_GGD = _Need(
    "a ggd-gs or ggd-cr run on coloured digits, with its checkpoint",
    lambda run: _COLOURED.met_by(run) and bool(run.state("main", training.BIAS_MODEL)),
)
_MINED = _Need(
    "a run that mines, such as chi2 or mine, with its checkpoints and some conflicting digits",
    lambda run: bool(run.result["mining"] and run.state("mining", mining.DYNAMICS)),
)


def draw_all(asked: Figures) -> Output:
    runs: list[Run] = [
        open_run(TASK, folder, asked.data, asked.device, asked.precision) for folder in asked.runs
    ]
    for run in runs:
        if run.experiment.describe_data()["fingerprint"] != run.result["data"]["fingerprint"]:
            raise UserError(f"{run.folder} was trained on other data; give the same --data")
    steps = asked.study_steps or min(_STUDY_STEPS, max(run.history()[-1]["step"] for run in runs))
    catalogue: dict[str, tuple[Callable[[list[Run]], Figure], _Need]] = {
        "confusion": (features.confusion, _COLOURED),
        "hard-ratio": (training.hard_ratio, _MAIN_STAGE),
        "pseudo-labels": (training.pseudo_label_histogram, _GGD),
        "grad-cam": (grad_cam.grad_cam, _ANY),
        "gradient-similarity": (partial(gradients.gradient_similarity, steps=steps), _GGD),
        "embedding": (partial(embedding.embedding_over_training, steps=steps), _COLOURED),
        "dynamics": (mining.dynamics_curves, _MINED),
        "prototype-distances": (features.prototype_distances, _COLOURED),
        "tsne": (features.tsne, _COLOURED),
        "matching-factors": (mining.matching_factors, _MINED),
        "ranked-samples": (mining.ranked_samples, _MINED),
    }
    suited = {
        name: list(filter(catalogue[name][1].met_by, runs)) for name in asked.only or catalogue
    }
    skipped = {name: catalogue[name][1].words for name, chosen in suited.items() if not chosen}
    if asked.only and skipped:
        raise UserError("; ".join(f"{name} needs {need}" for name, need in skipped.items()))
    try:
        asked.out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(f"--out {asked.out} cannot be made a folder: {error.strerror}") from None

    written = []
    for name, chosen in suited.items():
        if not chosen:
            log(f"skipping {name}: it needs {skipped[name]}")
            continue
        log(f"drawing {name}")
        with mpl.rc_context(RC):
            catalogue[name][0](chosen).savefig(path := asked.out / f"{name}.png")
        written.append(str(path))
    return Output("\n".join(written), {"figures": written, "skipped": skipped})
