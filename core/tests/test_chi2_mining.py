import math

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.testing import assert_close

from debiaskit.chi2 import MINERS, Dynamics, chi_score, peer_loss, ranking_quality

quick = settings(max_examples=30, deadline=None, derandomize=True, database=None)

# Two samples of class 0 over three epochs. The first is taken for class 2 before it is learned.
PROBS = torch.tensor([
    [[0.1, 0.1, 0.8], [0.9, 0.06, 0.04]],
    [[0.3, 0.1, 0.6], [0.98, 0.015, 0.005]],
    [[0.7, 0.2, 0.1], [0.99, 0.009, 0.001]],
])  # fmt: skip


def recorded(logits, targets, keep=None):
    dynamics = Dynamics(targets, logits.shape[2], len(logits), keep)
    for epoch, values in enumerate(logits):
        for indices in torch.randperm(len(targets)).split(3):
            dynamics.record(epoch, indices, values[indices])
    return dynamics


@pytest.fixture
def dynamics():
    return recorded(PROBS.log(), torch.tensor([0, 0]))


def test_the_bias_class_is_the_most_frequent_top_wrong_class(dynamics):
    assert dynamics.bias_classes().tolist() == [2, 1]


@pytest.mark.parametrize(
    ("miner", "expected"),
    [
        (
            "chi-pattern",
            sum(math.log(r) / math.e ** (t / 2) for t, r in [(1, 8), (2, 2), (3, 1 / 7)]),
        ),
        ("entropy", -sum(p * math.log(p) for p in (0.7, 0.2, 0.1))),
        ("confidence", 0.3),
        ("loss", -math.log(0.7)),
        ("aum", math.log(8 * 2 * 2 / 7) / 3),
        ("ecs", 1 - 1.1 / 3),
    ],
)
def test_miners_worked_by_hand(dynamics, miner, expected):
    conflicting, aligned = MINERS[miner](dynamics).tolist()
    assert conflicting == pytest.approx(expected, rel=1e-5)
    assert conflicting > aligned


def test_equation_4_as_printed_ranks_backwards(dynamics):
    conflicting, aligned = chi_score(dynamics, 0.5, 0.1, printed=True).tolist()
    expected = sum(
        -math.exp(-0.5 * t) * math.log(true) - math.exp(0.1 * t) * math.log(bias)
        for t, true, bias in [(1, 0.1, 0.8), (2, 0.3, 0.6), (3, 0.7, 0.1)]
    )
    assert conflicting == pytest.approx(expected, rel=1e-5)
    assert conflicting < aligned


@quick
@given(st.integers(0, 2**31), st.integers(1, 6))
def test_keeping_few_classes_finds_the_same_bias_class_and_never_lowers_a_score(seed, keep):
    torch.manual_seed(seed)
    logits, targets = torch.randn(4, 10, 8), torch.randint(8, (10,))
    exact, few = recorded(logits, targets), recorded(logits, targets, keep)
    assert (exact.exact, few.exact) == (True, False)
    assert torch.equal(few.bias_classes(), exact.bias_classes())
    assert (chi_score(few) >= chi_score(exact) - 1e-6).all()
    for miner in MINERS.keys() - {"chi-pattern"}:
        assert_close(MINERS[miner](few), MINERS[miner](exact))


@pytest.mark.parametrize("epochs", [5, 50])
def test_a_million_samples_of_a_thousand_classes_take_a_gigabyte(epochs, monkeypatch):
    monkeypatch.setattr(torch, "zeros", torch.empty)  # so that no page is touched
    dynamics = Dynamics(torch.arange(1_000_000) % 1000, 1000, epochs)
    assert sum(buffer.nbytes for buffer in dynamics.buffers()) < 1.1e9


def test_a_gap_in_the_record_is_an_error_until_it_is_carried_over():
    dynamics = Dynamics(torch.tensor([0, 0]), 3, epochs=5)
    dynamics.record(0, torch.arange(2), PROBS[0].log())
    dynamics.record(1, torch.tensor([0]), PROBS[1, :1].log())
    with pytest.raises(ValueError, match="1 samples were not recorded in epoch 1"):
        chi_score(dynamics)
    dynamics.carry_over(1)
    assert_close(MINERS["loss"](dynamics), -torch.tensor([0.3, 0.9]).log())


def test_peer_loss_worked_by_hand():
    # Both peers are sure of sample 0, the first alone of sample 1, and neither of sample 2.
    first, second = torch.tensor([0.9, 0.8, 0.1]), torch.tensor([0.8, 0.2, 0.1])
    logits = [torch.stack([p, 1 - p], dim=1).log() for p in (first, second)]
    expected = (-math.log(0.9) + 0.1 * math.log(0.8) - math.log(0.8)) / 3
    loss = peer_loss(*logits, torch.zeros(3, dtype=torch.long), forget=0.1)
    assert loss.item() == pytest.approx(expected)


@quick
@given(st.lists(st.tuples(st.integers(0, 5), st.booleans()), max_size=30))
def test_ranking_measures_against_plain_counting(samples):
    samples = [*samples, (2, True)]
    hits = [score for score, conflicting in samples if conflicting]

    def at_least(bar, scores):
        return sum(score >= bar for score in scores)

    everyone = [score for score, _ in samples]
    precisions = [at_least(bar, hits) / at_least(bar, everyone) for bar in hits]
    quality = ranking_quality(torch.tensor(everyone), torch.tensor([flag for _, flag in samples]))
    assert quality == {
        "top_accuracy": pytest.approx(100 * len(hits) / len(samples), abs=1e-3),
        "rank_98": at_least(min(hits), everyone),
        "average_precision": pytest.approx(100 * sum(precisions) / len(hits), abs=1e-3),
    }
