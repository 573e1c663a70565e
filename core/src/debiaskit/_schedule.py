"""How strongly GGD regularises as training goes on."""

import math


def curriculum(step: int, total: int, *, start: float = 0.0, cap: float = 1.0) -> float:
    """The strength λ = sin(π·step / 2·total) of GGD's Algorithm 2.

    Count `step` and `total` in epochs or in batches, as you like.

    Args:
        step: How far training has come, from 0 to `total`.
        total: Where λ reaches 1.
        start: λ at step 0; the sine is entered at that height.
        cap: λ never passes this. Below 1, no sample loses all of its weight.

    >>> [round(curriculum(epoch, 3), 3) for epoch in (0, 1, 2, 3)]
    [0.0, 0.5, 0.866, 1.0]
    """
    if total <= 0 or not 0 <= step <= total:
        raise ValueError(f"need 0 <= step <= total and total > 0, got {step=}, {total=}")
    if not (0 <= start <= 1 and 0 <= cap <= 1):
        raise ValueError(f"start and cap must lie in [0, 1], got {start=}, {cap=}")
    entry = math.asin(start)
    return min(cap, math.sin(entry + (math.pi / 2 - entry) * step / total))
