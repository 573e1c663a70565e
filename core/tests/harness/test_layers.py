import pytest
import torch

from debiaskit.harness.layers import CheapDropout


@pytest.mark.parametrize("share", [0.2, 0.5])
def test_the_cheap_dropout_drops_its_share_at_every_position(share):
    torch.manual_seed(0)
    values = CheapDropout(share)(torch.ones(50_001, 4))
    assert values.unique().tolist() == [0, 1 / (1 - share)]
    assert (values == 0).float().mean(0).tolist() == pytest.approx([share] * 4, abs=0.01)
