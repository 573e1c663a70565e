"""GGD's Fig. 5: each question type's answers in the data, and from each run."""

from collections import Counter
from collections.abc import Sequence

from matplotlib.figure import Figure

from debiaskit_vqa._figures.bars import Bar, choose_types, draw_bars
from debiaskit_vqa._figures.labels import Run, label


def draw_answers(runs: list[Run], types: Sequence[str]) -> Figure:
    splits = runs[0].experiment.splits
    types, (questions, gold) = choose_types(splits.test, types), zip(*splits.test, strict=True)
    of_data = [
        (name, Counter((a.question_type, a.majority) for _, a in examples))
        for name, examples in (("training set", splits.train), ("test set", splits.test))
    ]

    def of_run(run: Run) -> Bar:
        texts = run.experiment.answer(run.model, questions).texts(run.experiment.vocabulary)
        return label(run), Counter(zip((a.question_type for a in gold), texts, strict=True))

    return draw_bars(runs, types, of_data, list(map(of_run, runs)))
