"""Whether a model is right for the right reason: CGR, CGW and CGD, as GGD's code has them."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from debiaskit.harness import UserError
from debiaskit.harness.arrays import unpickle_arrays
from debiaskit.harness.files import Source, open_source
from debiaskit_vqa._data.records import Annotation
from debiaskit_vqa._scoring.accuracy import soft_score

Hints = Mapping[int, NDArray[np.float64]]
"""By question id, how much each of the image's boxes matters to a person's explanation."""

_ATTENDED = 0.2
_RIGHT = 0.6 - 1e-9  # two of the ten answers


def read_hints(source: Source) -> Hints:
    with open_source(source) as file:
        try:
            pairs = unpickle_arrays(file.read()).items()
            return {int(key): np.asarray(hint, np.float64).ravel() for key, hint in pairs}
        except (ValueError, TypeError, AttributeError) as error:
            raise UserError(
                f"{source} is not a pickle of arrays by question id: {error}; replace or remove it"
            ) from None


def grounding(
    predictions: Sequence[str],
    attention: NDArray[Any],
    annotations: Sequence[Annotation],
    hints: Hints,
) -> dict[str, float]:
    """The mean of Σ hintᵢ·[attentionᵢ > 0.2] over right answers, over wrong ones, and the gap.

    Questions without a hint are left out, and so is a figure that has no questions.
    """
    grounded: dict[str, list[float]] = {"cgr": [], "cgw": []}
    for prediction, weights, annotation in zip(predictions, attention, annotations, strict=True):
        if (hint := hints.get(annotation.id)) is not None and hint.sum() > 0:
            right = soft_score(prediction, annotation.answers) >= _RIGHT
            boxes = min(len(hint), len(weights))
            grounded["cgr" if right else "cgw"].append(hint[:boxes] @ (weights[:boxes] > _ATTENDED))
    figures = {name: 100 * fmean(values) for name, values in grounded.items() if values}
    if len(figures) == 2:
        figures["cgd"] = figures["cgr"] - figures["cgw"]
    return {name: round(value, 2) for name, value in figures.items()}
