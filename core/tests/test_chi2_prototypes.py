import math

import pytest
import torch
from torch.testing import assert_close

from debiaskit.chi2 import Pools, Prototypes, crossed_loss

TARGETS = torch.arange(300) % 3


@pytest.fixture
def generator():
    return torch.Generator().manual_seed(0)


def scores_mining(*indices):
    scores = -1 - torch.arange(len(TARGETS)).float()
    scores[list(indices)] = 1
    return scores


def test_the_pool_is_the_samples_with_a_positive_score():
    assert Pools(scores_mining(7, 200), TARGETS).mined.tolist() == [7, 200]
    assert Pools(scores_mining(7, 200), TARGETS, size=3).mined.tolist() == [7, 200, 0]


@pytest.mark.parametrize(("per_class", "share"), [(5, 0.8), (3, 0.5), (1, 0.2), (4, 0), (4, 1)])
def test_a_bag_has_the_share_gamma_of_mined_samples(per_class, share, generator):
    pools = Pools(scores_mining(0, 1, 2, 3), TARGETS)
    bags = torch.stack([pools.bag(per_class, share, generator) for _ in range(400)])
    assert (TARGETS[bags] == torch.arange(3).repeat_interleave(per_class)).all()
    assert (bags <= 3).float().mean().item() == pytest.approx(share, abs=0.03)


def test_ordinary_samples_are_drawn_in_proportion_to_their_rank(generator):
    pools = Pools(torch.tensor([-2.0, -1.0]), torch.tensor([0, 0]))
    assert pools.bag(4000, 0, generator).float().mean().item() == pytest.approx(0.75, abs=0.03)


def test_a_class_that_lacks_a_pool_uses_its_other(generator):
    pools = Pools(scores_mining(*range(0, 300, 3)), TARGETS)  # all of class 0, and nothing else
    for bag in pools.crossed_bags(30, 0.8, generator):
        assert TARGETS[bag].bincount().tolist() == [5, 5, 5]


def test_more_classes_than_fit_take_turns(generator):
    targets = torch.arange(2000) % 100
    pools, seen = Pools(torch.randn(2000, generator=generator), targets), set()
    for _ in range(200):
        first, second = pools.crossed_bags(64, 0.8, generator)
        assert torch.equal(targets[first], targets[second])
        assert targets[first].unique(return_counts=True)[1].tolist() == [5] * 6
        seen |= set(targets[first].tolist())
    assert len(seen) == 100


def test_crossed_loss_worked_by_hand():
    first, second = torch.tensor([[1.0, 0], [0, 1]]), torch.tensor([[3.0, 4], [0, 2]])
    margins = [0.6 - 0, 1 - 0.8, 0.6 - 0.8, 1 - 0]  # cosine to the right mean less the wrong one
    expected = sum(math.log1p(math.exp(-margin / 0.5)) for margin in margins) / 4
    assert crossed_loss(first, second, torch.tensor([2, 9]), 0.5).item() == pytest.approx(expected)


def test_crossed_loss_and_its_gradient_against_plain_loops():
    torch.manual_seed(0)
    bags, targets = torch.randn(2, 6, 4, requires_grad=True), torch.tensor([0, 1, 2, 0, 1, 0])
    terms = []
    for queries, others in (bags, bags.flip(0)):
        means = torch.stack([others[targets == label].mean(0) for label in range(3)])
        for query, label in zip(queries, targets, strict=True):
            terms.append(-(-(query - means).square().mean(1) / 0.3).log_softmax(0)[label])
    expected, actual = sum(terms) / 12, crossed_loss(*bags, targets, 0.3, "euclidean")
    assert_close(actual, expected)
    assert_close(torch.autograd.grad(actual, bags), torch.autograd.grad(expected, bags))


@pytest.mark.parametrize("distance", ["cosine", "euclidean"])
def test_saved_prototypes_predict_the_nearest_mean_and_never_an_unseen_class(distance):
    fitted, loaded = Prototypes(2, 3, distance=distance), Prototypes(2, 3, distance=distance)
    fitted.fit(torch.tensor([[4.0, 1], [4, -1], [0, 4]]), torch.tensor([0, 0, 2]))
    loaded.load_state_dict(fitted.state_dict())
    queries = torch.tensor([[3.0, 1], [1, 3], [-0.1, -0.2]])
    assert loaded(queries).argmax(1).tolist() == [0, 2, 0]
