"""What a task can ask of the loop: averaged weights, batches by length, clipping by model."""

from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from safetensors.torch import load_file

from debiaskit.harness._loop import descend
from debiaskit.harness._randomness import BatchOrder
from debiaskit.methods import Objective


def test_the_saved_weights_are_the_moving_average_of_those_trained(cli, toy, monkeypatch):
    line = "train --epoch-steps 1 --epochs 4 --json --out"
    assert cli(f"{line} start --lr 1e-30").status == 0
    average = load_file("start/model.safetensors")["fc.weight"]
    for step, decay in enumerate([1 / 10, 2 / 11, 0.2, 0.2], start=1):
        assert cli(f"{line} {step} --max-steps {step}").status == 0
        average = (
            decay * average + (1 - decay) * load_file(f"{step}/model.safetensors")["fc.weight"]
        )
    monkeypatch.setattr(toy.Points, "average_decay", 0.2)
    assert cli(f"{line} averaged").status == 0
    torch.testing.assert_close(load_file("averaged/model.safetensors")["fc.weight"], average)


def test_the_average_is_scored_at_each_epoch_and_survives_an_interruption(cli, toy, monkeypatch):
    monkeypatch.setattr(toy.Points, "average_decay", 0.9)
    result = cli("train --score-every 2 --out whole --json").json()
    assert result["oracle"]["unbiased"] == result["metrics"]["unbiased"]
    with monkeypatch.context() as patch:
        patch.setenv("TOY_SIGNAL", "SIGINT 13")
        assert cli("train --out broken").status == 130
    assert cli("train --out broken").status == 0
    assert len({Path(run, "model.safetensors").read_bytes() for run in ("whole", "broken")}) == 1


def test_batches_by_length_cover_a_pass_with_little_padding_and_in_no_order():
    lengths = torch.randint(20, 400, (1003,), generator=torch.Generator().manual_seed(0))
    order = BatchOrder(1003, 8, None, seed=0, lengths=lengths)
    first, second = (torch.stack([order[125 * n + k] for k in range(125)]) for n in (0, 1))
    assert len(first.unique()) == 1000
    assert 8 * lengths[first].amax(1).sum() < 1.05 * lengths[first].sum()
    assert 0.3 < (lengths[first[:, 0]].diff() > 0).float().mean() < 0.7
    assert len(set(map(frozenset, first.tolist())) & set(map(frozenset, second.tolist()))) < 5


@pytest.mark.parametrize(("apart", "moves"), [(False, [0.6, 0.8]), (True, [1, 1])])
def test_gradients_are_clipped_together_or_by_model(apart, moves):
    objective = Objective(torch.nn.Linear(1, 1, bias=False))
    objective.other = torch.nn.Linear(1, 1, bias=False)
    base, other = (torch.nn.init.zeros_(weights) for weights in objective.parameters())
    optimizer, scaler = torch.optim.SGD([base, other], 1), torch.GradScaler("cpu", enabled=False)
    recipe = SimpleNamespace(max_grad_norm=1, clips_apart=apart)
    descend(-(3 * base + 4 * other).sum(), objective, optimizer, scaler, recipe)
    assert [base.item(), other.item()] == pytest.approx(moves)
