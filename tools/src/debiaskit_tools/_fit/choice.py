"""Which de-biasing method `fit` uses."""

from dataclasses import replace
from typing import Any, NamedTuple

from debiaskit.harness import UserError, log, method_label
from debiaskit.methods import Method
from debiaskit.methods.chi2 import ChiSquare
from debiaskit.methods.class_balanced import ClassBalanced
from debiaskit.methods.ggd_cr import CurriculumRegularisation
from debiaskit.methods.group_balanced import GroupBalanced
from debiaskit.methods.lff import LearningFromFailure
from debiaskit_tools._image_commands import Fit
from debiaskit_tools._input.dataset import Dataset
from debiaskit_tools._learning.classifier import Classifier
from debiaskit_tools._learning.scores import explain_fixed, score
from debiaskit_tools._learning.study import Study
from debiaskit_tools._learning.training import Lesson

_METHODS: dict[str, Method] = {
    # For class labels, λ = 1 is GGD_gs; this form also takes tables with negative entries.
    "ggd-gs": CurriculumRegularisation(schedule="constant"),
    "ggd-cr": CurriculumRegularisation(strength_by="step"),
    "chi2": ChiSquare(
        mining_epochs=2, mining_steps=20, pool_margin=-1.0, temperature=0.25, prototype_samples=400
    ),
    "class-balanced": ClassBalanced(),
    "group-balanced": GroupBalanced(),
    "lff": LearningFromFailure(),
}


class Candidate(NamedTuple):
    name: str
    lesson: Lesson
    model: Classifier
    validation: dict[str, float]

    def describe(self) -> dict[str, Any]:
        method, tables = self.lesson.method, list(self.lesson.tables)
        return {
            "method": self.name,
            "bias": ("d" if tables else "se") if method.uses_bias_models else None,
            "bias_columns": tables,
            "supervision": "bias labels" if tables or method.uses_bias_labels else "none",
        }


def groups_to_use(dataset: Dataset, method: str) -> Dataset:
    """A column that fixes the label is refused if it was asked for, and dropped if guessed."""
    fixing = list(filter(dataset.fixes_label, dataset.groups))
    for column in fixing:
        if not dataset.collection.groups_guessed:
            raise UserError(f"--group {explain_fixed(column)}, or leave this column out")
        dataset.collection.notes.say(f"{explain_fixed(column)}. It is not used as a group.")
    groups = {name: coded for name, coded in dataset.groups.items() if name not in fixing}
    if method == "group-balanced" and not groups:
        raise UserError("--method group-balanced needs a table with a --group column")
    return replace(dataset, groups=groups)


def best_candidate(study: Study, asked: Fit) -> tuple[Candidate, dict[str, float]]:
    """The best by its worst class on the validation split, and that figure for each one tried."""
    dataset, candidates = study.dataset, []
    usual = ["ggd-gs"] if dataset.groups else ["class-balanced", "chi2", "ggd-cr"]
    for name in usual if asked.method == "auto" else [asked.method]:
        log(f"training {method_label(name)}")
        lesson = Lesson(study, dataset.part("train"), _METHODS[name], asked.seed, asked.epochs)
        model = lesson.train(asked.out / "checkpoints" / name)
        predicted = lesson.probabilities(model, dataset.part("val")).argmax(1).numpy()
        candidates.append(Candidate(name, lesson, model, score(dataset, predicted, "val").metrics))
    best = max(candidates, key=lambda c: (c.validation["worst_class"], c.validation["class_mean"]))
    return best, {each.name: each.validation["worst_class"] for each in candidates}
