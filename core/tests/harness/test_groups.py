import numpy as np
import pytest

from debiaskit.harness.groups import Group, aligned_values, score_groups, summarise_groups


@pytest.mark.parametrize(
    ("correct", "size", "expected"),  # Newcombe (1998), Table II
    [
        (81, 263, (25.53, 36.62)),
        (15, 148, (6.24, 16.05)),
        (0, 20, (0, 16.11)),
        (1, 29, (0.61, 17.18)),
    ],
)
def test_wilson_intervals(correct, size, expected):
    assert Group(0, 0, size, correct).interval == pytest.approx(expected, abs=0.006)


def test_the_aligned_value_need_not_be_the_commonest():
    labels, values = np.repeat([[0, 0, 1, 1], [0, 1, 0, 1]], [60, 44, 15, 1], axis=1)
    assert aligned_values(labels, values, 2) == [1, 0]


def test_groups_count_alike_whatever_their_size():
    labels, values, right = np.array([[0, 0, 0, 0, 1, 1], [0, 0, 0, 2, 0, 0], [1, 1, 1, 0, 1, 0]])
    groups = score_groups(right, labels, values)
    assert groups == [(0, 0, 3, 3), (0, 2, 1, 0), (1, 0, 2, 1)]
    expected = {"unbiased": 50, "aligned": 100, "conflicting": 25, "worst_group": 0}
    assert summarise_groups(groups, [0, 1]) == expected
