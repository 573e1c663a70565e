import math

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn import functional as F
from torch.testing import assert_close

from debiaskit.methods.ggd_lt import class_bias, long_tail_loss
from debiaskit.methods.logit_adjustment import logit_adjusted_loss


@pytest.mark.parametrize(("tau", "probability"), [(0, 1 / 3), (1, 1 / 10), (0.5, 1 / 4)])
def test_logit_adjustment_by_hand(tau, probability):
    counts = torch.tensor([9.0, 1.0, 0.0])
    loss = logit_adjusted_loss(torch.zeros(1, 3), torch.tensor([1]), counts, tau)
    assert loss.item() == pytest.approx(-math.log(probability))


def test_the_two_forms_of_the_bias_by_hand():
    counts = torch.tensor([100, 25, 4, 0])
    assert_close(class_bias(counts, "max", 0.5), torch.tensor([1, 0.5, 0.2, 0]))
    assert_close(class_bias(counts, "surplus", 0.5), torch.tensor([0.8, 0.6, 0, 0]))


def test_ggd_lt_by_hand():
    # H = (0.75, 0) and λ = 0.5 give the weights 0.625 and 1, whose mean under the prior is 0.7.
    bias, prior = class_bias(torch.tensor([8, 2])), torch.tensor([0.8, 0.2])
    loss = long_tail_loss(torch.zeros(1, 2), torch.tensor([0]), bias, prior, strength=0.5)
    assert loss.item() == pytest.approx(0.625 / 0.7 * math.log(2))


@settings(max_examples=30, deadline=None, derandomize=True, database=None)
@given(st.lists(st.integers(1, 50), min_size=2, max_size=6))
def test_ggd_lt_goes_from_plain_to_class_balanced_cross_entropy(sizes):
    counts = torch.tensor(sizes)
    targets = torch.repeat_interleave(counts)
    logits = torch.randn(len(targets), len(sizes), generator=torch.Generator().manual_seed(0))
    start, end = (
        long_tail_loss(logits, targets, class_bias(counts), counts / counts.sum(), strength)
        for strength in (0, 1)
    )
    assert_close(start, F.cross_entropy(logits, targets))
    assert_close(end, F.cross_entropy(logits, targets, 1 / counts), rtol=1e-4, atol=0)
