"""Each baseline's loss against an example worked by hand."""

import itertools
from math import e, exp, log

import pytest
import torch
from torch import nn, tensor
from torch.testing import assert_close

from debiaskit.methods._sampling import evenly_among, in_proportion
from debiaskit.methods.dfa import disentangled_logits
from debiaskit.methods.di import domain_independent_loss
from debiaskit.methods.end import end_penalty
from debiaskit.methods.group_dro import group_dro_loss
from debiaskit.methods.jtt import jtt_weights
from debiaskit.methods.learned_mixin import learned_mixin_loss
from debiaskit.methods.lff import RelativeDifficulty, generalised_cross_entropy, lff_loss
from debiaskit.methods.rebias import hsic, rebias_penalty
from debiaskit.methods.rubi import rubi_loss

CLASS_0 = tensor([0])


def giving_class_0(*probabilities):
    return tensor([[p, 1 - p] for p in probabilities]).log()


def test_rubi():
    # The mask is (3/4, 1/2), so the logits (4, 2) become (3, 1).
    loss = rubi_loss(tensor([[4.0, 2]]), tensor([[log(3), 0]]), CLASS_0)
    assert loss.item() == pytest.approx(log(1 + exp(-2)) - log(3 / 4))


@pytest.mark.parametrize("entropy_weight", [0, 0.36])
def test_learned_mixin(entropy_weight):
    # A gate of 2 squares the bias odds to 9:1; times the model's 1:4, that is 9:4.
    bias, gate = giving_class_0(0.75).requires_grad_(), tensor([log(e**2 - 1)])
    loss = learned_mixin_loss(giving_class_0(0.2), bias, gate, CLASS_0, entropy_weight)
    entropy = -0.9 * log(0.9) - 0.1 * log(0.1)
    assert loss.item() == pytest.approx(-log(9 / 13) + entropy_weight * entropy)
    assert not loss.requires_grad


def test_lff():
    loss = lff_loss(giving_class_0(0.5), giving_class_0(0.64), CLASS_0, tensor([0.3]), q=0.5)
    assert loss.item() == pytest.approx(0.3 * log(2) + (1 - 0.8))


def test_generalised_cross_entropy_scales_the_plain_gradient_by_confidence():
    logits = giving_class_0(0.64).requires_grad_()
    generalised_cross_entropy(logits, CLASS_0, q=0.5).backward()
    assert_close(logits.grad, 0.5 * 0.8 * tensor([[-0.36, 0.36]]))


def test_lff_weights_come_from_averages_scaled_within_the_class():
    def with_losses(*losses):
        return giving_class_0(*(exp(-loss) for loss in losses))

    difficulty = RelativeDifficulty(tensor([0, 0]), memory=0.7)
    weights = difficulty(with_losses(1, 2), with_losses(1, 4), tensor([0, 1]))
    assert weights.tolist() == pytest.approx([0.25 / (0.25 + 0.5), 0.5])
    # Sample 0's averages become 1.3 and 1.6.
    weights = difficulty(with_losses(2), with_losses(3), tensor([0]))
    assert weights.item() == pytest.approx(0.4 / (0.4 + 0.65))


def test_dfa_heads_read_both_features_and_train_one_each():
    head = nn.Linear(2, 1, bias=False).requires_grad_(False)
    head.weight.copy_(tensor([[2.0, 3]]))
    features = [tensor([[value]], requires_grad=True) for value in (1.0, 10.0)]
    outputs = disentangled_logits(*features, head, head)
    assert [output.item() for output in outputs] == [32, 32]
    gradients = [torch.autograd.grad(out, features, materialize_grads=True) for out in outputs]
    assert [[part.item() for part in pair] for pair in gradients] == [[2, 0], [0, 3]]


def test_dfa_scores_swapped_bias_features_against_their_own_labels():
    logits = giving_class_0(0.5), giving_class_0(0.64)
    loss = lff_loss(*logits, CLASS_0, tensor([0.3]), 0.5, bias_targets=tensor([1]), bias_weight=10)
    assert loss.item() == pytest.approx(0.3 * log(2) + 10 * (1 - 0.6))


def test_end():
    # Samples 0 and 1 share a bias (cosine −0.6); 0 and 2 share only a class (cosine 0.8).
    features = tensor([[2.0, 0], [-3, 4], [4, 3]])
    penalty = end_penalty(features, tensor([0, 1, 0]), tensor([5, 5, 7]), alpha=1, beta=2)
    assert penalty.item() == pytest.approx(0.6 + 2 * (1 - 0.8) / 2)
    assert end_penalty(features, torch.arange(3), torch.arange(3)).item() == 0


def test_domain_independent():
    heads = torch.stack([giving_class_0(0.9, 0.2), giving_class_0(0.3, 0.6)])
    loss = domain_independent_loss(heads, tensor([0, 1]), bias_labels=tensor([1, 0]))
    assert loss.item() == pytest.approx(-(log(0.2) + log(0.7)) / 2)


def test_group_dro():
    # The groups' losses are log 2, log 4 and, being absent, 0: with η = 1, weights of 2:4:1.
    logits, groups = giving_class_0(0.5, 0.5, 0.25), tensor([0, 0, 1])
    loss, log_weights = group_dro_loss(logits, CLASS_0.repeat(3), groups, torch.zeros(3), 1.0)
    assert log_weights.exp().tolist() == pytest.approx([2 / 7, 4 / 7, 1 / 7])
    assert loss.item() == pytest.approx(2 / 7 * log(2) + 4 / 7 * log(4))


def test_jtt():
    assert jtt_weights(giving_class_0(0.9, 0.2), tensor([0, 0]), 20).tolist() == [1, 20]


def test_hsic_is_the_mean_over_quadruples_of_distinct_samples():
    torch.manual_seed(0)
    first, second = torch.randn(2, 5, 2, dtype=torch.float64)
    of_first, of_second = (
        (-torch.cdist(x, x).square() / (2 * 1.5**2)).exp() for x in (first, second)
    )
    terms = [
        of_first[i, j] * (of_second[i, j] + of_second[q, r] - 2 * of_second[i, q])
        for i, j, q, r in itertools.permutations(range(5), 4)
    ]
    assert_close(hsic(first, second, 1.5), sum(terms) / len(terms))


def test_rebias_reverses_the_bias_models_gradient():
    torch.manual_seed(0)
    features = torch.randn(2, 6, 2, requires_grad=True)
    (plain,) = torch.autograd.grad(hsic(*features), features)
    (opposed,) = torch.autograd.grad(rebias_penalty(*features), features)
    assert_close(opposed, plain * tensor([1, -1])[:, None, None])


@pytest.mark.parametrize(
    ("sampler", "expected"),
    [
        (evenly_among(tensor([0, 0, 0, 2])), [1 / 6, 1 / 6, 1 / 6, 1 / 2]),
        (in_proportion(tensor([0.0, 1, 3, 0])), [0, 1 / 4, 3 / 4, 0]),
        (in_proportion(torch.zeros(4)), [1 / 4] * 4),
    ],
)
def test_balanced_and_weighted_sampling(sampler, expected):
    counts = sampler(10_000, torch.Generator().manual_seed(0)).bincount(minlength=4)
    assert (counts / 10_000).tolist() == pytest.approx(expected, rel=0.06)
