"""How much each image goes against whatever a plain model learns first."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from debiaskit.chi2 import chi_score
from debiaskit.harness.training import Session
from debiaskit.methods.mine import CompareMiners
from debiaskit_tools._learning.study import Study
from debiaskit_tools._learning.training import Lesson


def chi_scores(study: Study, seed: int, scratch: Path) -> NDArray[np.float32]:
    """Stage 1 of the χ²-model over every image, of all splits. High is untypical."""
    method = CompareMiners(mining_epochs=4, mining_steps=10)
    lesson = Lesson(study, np.arange(len(study.features)), method, seed)
    dynamics = method.record(Session(lesson, method, scratch), lesson.new_model(), with_peer=False)
    return chi_score(dynamics).cpu().numpy()
