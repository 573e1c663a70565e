"""The baselines' forms for soft labels, against examples worked by hand."""

from math import e, log

import pytest
import torch

from debiaskit.methods.learned_mixin import binary_mixin_loss
from debiaskit.methods.rubi import rubi_loss


def test_rubi_masks_with_one_output_and_fits_the_other():
    # The masked logit is 2·log 3·σ(0), so p = 3/4; the bias model's logit gives p = 1/5.
    logits, bias, labels = (torch.tensor([[x]]) for x in (2 * log(3), -log(4), 0.6))
    loss = rubi_loss(logits, bias, labels, mask_logits=torch.zeros(1, 1), link="sigmoid")
    wanted = 0.6 * log(4 / 3) + 0.4 * log(4) + 0.6 * log(5) + 0.4 * log(5 / 4)
    assert loss.item() == pytest.approx(wanted)


def test_the_binary_mixin():
    # With a smoothing of 1/2, priors of 1 and 1/2 have odds of 3 and 1. The gate is 1.
    gate, priors, labels = torch.tensor([log(e - 1)]), torch.tensor([[1, 0.5]]), torch.eye(2)[:1]
    loss = binary_mixin_loss(torch.zeros(1, 2), priors, gate, torch.tensor(0.0), labels, 0.36)
    entropy = (0.75 * log(4 / 3) + 0.25 * log(4) + log(2)) / 2
    assert loss.item() == pytest.approx(log(4 / 3) + log(2) + 0.36 * entropy)
