"""GGD's bias models for group columns: one table each, fitted greedily."""

from collections.abc import Mapping

from torch import Tensor
from torch.nn import functional as F

from debiaskit import BiasTable
from debiaskit.methods import Network


class GroupTable(BiasTable, Network):
    """For each value of a column, what it adds to each class's probability."""


def greedy_tables(
    columns: Mapping[str, Tensor], labels: Tensor, classes: int
) -> dict[str, GroupTable]:
    """Each next column is the one that explains most of what those before it leave of the labels.

    What is left keeps its sign. Clipped at 0, as in the paper, even a column that says nothing
    would add to every class, until the common groups had no weight at all.
    """
    targets = F.one_hot(labels, classes).float()
    prior = targets.mean(0)
    left, tables = targets - prior, dict[str, GroupTable]()
    while waiting := [name for name in columns if name not in tables]:
        fits = {name: _shrunk_means(columns[name], left) for name in waiting}
        best = min(
            waiting, key=lambda name: float((left - fits[name][columns[name]]).square().sum())
        )
        tables[best] = GroupTable(fits[best] + (0 if tables else prior))
        left = left - fits[best][columns[best]]
    return tables


def _shrunk_means(values: Tensor, left: Tensor) -> Tensor:
    """As if each value had one more, average, image: a value seen once does not explain it away."""
    sizes = values.bincount()
    return (
        left.new_zeros(len(sizes), left.shape[1]).index_add(0, values, left) / (sizes + 1)[:, None]
    )
