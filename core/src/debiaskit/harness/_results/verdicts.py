"""Whether a paper's claim holds in our results."""

import statistics
from collections.abc import Sequence
from typing import NamedTuple

from debiaskit.harness._results.stored import PRESETS, Results
from debiaskit.harness._results.tables import Line, seed_counts, summary, values_of
from debiaskit.harness._task.task import Claim, Column, Flags, Row, Table

VERDICTS = ("reproduced", "same order at smaller scale", "not reproduced", "not tested")
RULE = (
    "A claim is that one method beats another. It is judged at the largest scale at which both "
    "have run: by preset, then by epochs. *Reproduced*: with the `paper` preset on the official "
    "data, the order holds, and the paper's figure is at most our mean plus its 95% margin over "
    "the seeds (one seed: plus 2). *Same order at smaller scale*: the order holds in any other "
    "experiment, by more than a point. *Not reproduced*: neither. *Not tested*: one of the two has "
    "not run, or at a smaller scale stays under half of its published figure, which shows only "
    "that the run was too short."
)
_STUDENT = (12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262)
_ONE_SEED, _LEAST_LEAD = 2.0, 1.0


class Verdict(NamedTuple):
    claim: str
    paper: str
    ours: str
    scale: str
    verdict: str


def verdicts(results: Results) -> list[Verdict]:
    return [_judge(results, claim) for claim in results.task.claims]


def decide(ours: Sequence[float], others: Sequence[float], paper: float | None) -> str:
    """`paper` is the published figure, if ours come from the paper's own experiment."""
    lead = statistics.mean(ours) - statistics.mean(others)
    if paper is None:
        return VERDICTS[1] if lead > _LEAST_LEAD else VERDICTS[2]
    margin = _ONE_SEED
    if len(ours) > 1:
        margin = _STUDENT[min(len(ours) - 2, 8)] * statistics.stdev(ours) / len(ours) ** 0.5
    return VERDICTS[0] if lead > 0 and paper <= statistics.mean(ours) + margin else VERDICTS[2]


def _judge(results: Results, claim: Claim) -> Verdict:
    table = results.task.tables[claim.table]
    pairs = _pairs(results, table, claim)
    printed = [table.published(line.row, line.settings.record()) for line in pairs[-1]]
    wanted = [claim.column] if claim.column else printed[0]
    column = next((c for c in table.columns if c.heading in wanted), table.columns[0])
    texts = [each[column.heading] for each in printed if column.heading in each]
    paper, figures = " against ".join(texts), [float(text.partition(" ")[0]) for text in texts]

    smaller = _pairs(results, results.task.tables[claim.stand_in], claim) if claim.stand_in else []
    run = [
        (line, other)
        for line, other in (*smaller, *pairs)
        if line.results and other.results and claim.dataset in (None, line.settings.config.dataset)
    ]
    if not run:
        return Verdict(claim.text, paper, "", "", VERDICTS[3])
    line, other = pair = sorted(run, key=_scale)[-1]  # a tie goes to the claim's own table
    own = table if pair in pairs else results.task.tables[claim.stand_in or ""]
    whole = line.settings.config.preset == "paper" and line.results[0]["data"]["official"]
    whole = whole and bool(own.published(line.row, line.settings.record()))
    values = [values_of(each, column) for each in pair]
    verdict = decide(values[0], values[1], figures[0] if whole else None)
    if not whole and any(2 * max(v) < figure for v, figure in zip(values, figures, strict=False)):
        verdict = VERDICTS[3]

    short = Column(column.heading, column.path, min(column.digits, 1))
    ours = f"{summary(line, short)} against {summary(other, short)}"
    data = "official data" if line.results[0]["data"]["official"] else "other data"
    scale = f"`{line.settings.config.preset}`, {data}, n = {seed_counts(pair, ' and ')}"
    scale += "" if own is table else f", table `{claim.stand_in}`"
    return Verdict(claim.text, paper, ours, scale, verdict)


def _scale(pair: tuple[Line, Line]) -> tuple[int, int]:
    config = pair[0].settings.config
    return PRESETS.index(config.preset), config.epochs


def _pairs(results: Results, table: Table, claim: Claim) -> list[tuple[Line, Line]]:
    """For each preset, the claim's row and the one that it is to beat."""
    against = {k: v for k, v in {**claim.row, **claim.against}.items() if v is not None}
    rows = (results.lines(_find(table, flags)) for flags in (claim.row, against))
    return list(zip(*rows, strict=True))


def _find(table: Table, flags: Flags) -> Row:
    for row in table.rows:
        own = {"label": row.label, "key": row.key, **row.flags}
        if all(own.get(name, value) == value for name, value in flags.items()):
            return row
    raise LookupError(f"a claim names {flags}, which is no row of {table.title}")
