"""SD, UpWt and LNL, against examples worked by hand and the algorithm written plainly."""

from math import log

import pytest
import torch
from torch.nn import functional as F

from debiaskit.methods import Batch, Clock, Network, lnl
from debiaskit.methods.sd import spectral_decoupling_loss
from debiaskit.methods.upwt import inverse_sizes


def test_spectral_decoupling_penalises_the_true_logit():
    loss = spectral_decoupling_loss(torch.full((1, 2), 3.0), torch.tensor([1]), decay=0.5, aim=1)
    assert loss.item() == pytest.approx(log(2) + 1)


def test_upweighting():
    assert inverse_sizes(torch.tensor([5, 0, 5, 5, 5])).tolist() == [1.25, 5, 1.25, 1.25, 1.25]


class Linear(Network):
    width = 4

    def __init__(self):
        super().__init__()
        self.embed, self.fc = torch.nn.Linear(3, 4).forward, torch.nn.Linear(4, 2)


@pytest.mark.parametrize("logits_at_once", [6, 1000])
def test_lnl_gives_each_player_its_own_gradient(monkeypatch, logits_at_once):
    monkeypatch.setattr(lnl, "_MOST_LOGITS", logits_at_once)
    torch.manual_seed(0)
    inputs, targets, labels = (
        torch.randn(5, 3).requires_grad_(),
        torch.arange(5) % 2,
        torch.arange(5) % 3,
    )
    objective = lnl._Opposed(model := Linear(), labels, lnl.LearningNotToLearn())
    objective(Batch(inputs, targets, torch.arange(5)), Clock(0, 1, 1)).loss.backward()

    guess, weights = (
        objective.adversary(model.embed(inputs)),
        list(objective.adversary.parameters()),
    )
    missed, entropy = (
        F.cross_entropy(guess, labels),
        torch.distributions.Categorical(logits=guess).entropy(),
    )
    base = F.cross_entropy(model(inputs), targets) - 0.01 * entropy.mean() - 0.1 * missed
    torch.testing.assert_close(inputs.grad, torch.autograd.grad(base, inputs, retain_graph=True)[0])
    torch.testing.assert_close([w.grad for w in weights], torch.autograd.grad(missed, weights))
