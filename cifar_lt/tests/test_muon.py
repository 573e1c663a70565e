import pytest
import torch
from torch import nn
from torch.testing import assert_close

from debiaskit_cifar_lt._muon import Muon, orthogonalise


@pytest.mark.parametrize("shape", [(16, 27), (64, 576), (40, 8)])
def test_orthogonalising_keeps_the_singular_vectors_and_evens_out_the_values(shape):
    matrix = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    values = left.T @ orthogonalise(100 * matrix) @ right.T
    assert_close(values, values.diag().diag(), atol=1e-4, rtol=0)
    assert 0.65 < values.diag().min() < values.diag().max() < 1.25


def test_filters_turn_against_the_gradient_and_keep_their_length():
    filters = nn.Parameter(torch.tensor([2.0, 0.0]).view(1, 2, 1, 1))
    filters.grad = torch.tensor([0.0, 1e-4]).view(1, 2, 1, 1)
    Muon([filters], lr=0.1, weight_decay=1.0).step()
    assert filters.norm().item() == pytest.approx(2)
    assert 0.65 * 0.03 < -filters[0, 1] / filters[0, 0] < 1.25 * 0.03


def test_other_weights_take_pytorchs_nesterov_steps():
    ours, theirs = (nn.Parameter(torch.tensor([[1.0, -2.0]])) for _ in range(2))
    sgd = torch.optim.SGD([theirs], 0.1, momentum=0.9, nesterov=True, weight_decay=0.01)
    for weights, optimizer in ((ours, Muon([ours], 0.1, 0.01)), (theirs, sgd)):
        for _ in range(3):
            weights.grad = weights.detach().sin()
            optimizer.step()
    assert_close(ours, theirs)
