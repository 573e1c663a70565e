"""The losses of General Greedy De-bias Learning (Han et al.), as pure functions.

Shapes: logits are [batch, classes], or [batch, heads, classes] for several heads such as the
start and end of an answer. Targets are class indices (that shape less its last axis) or soft
labels (that shape; they need not sum to 1). A mask, [batch, classes] or the logits' shape, is
True at the positions that exist.
"""

from typing import Literal

import torch
from torch import Tensor
from torch.nn import functional as F

from debiaskit._precision import full_precision

Link = Literal["softmax", "sigmoid"]
Reduction = Literal["mean", "sum", "none"]


@full_precision
def ggd_loss(
    logits: Tensor,
    targets: Tensor,
    bias_probs: Tensor,
    strength: float | Tensor = 1.0,
    reduction: Reduction = "mean",
    *,
    link: Link = "softmax",
    mask: Tensor | None = None,
) -> Tensor:
    """Curriculum regularisation (Eq. 11): CE(logits, y) − λ·CE(logits, y ⊙ clip(H, 0, 1)).

    For class indices this is cross-entropy weighted by 1 − λ·H[y], so a sample counts less the
    better the bias explains it. With the sigmoid link it is BCE(logits, y − λ·y ⊙ clip(H, 0, 1)).

    Args:
        logits: The base model's output.
        targets: y, as class indices or soft labels.
        bias_probs: H, the bias models' summed probabilities. No gradient reaches it.
        strength: λ. `curriculum(t, T)` gives GGD_cr; 1 gives GGD_gs, for one-hot labels only.
        reduction: "mean" sums over heads and averages over the batch; "none" keeps both.
        link: Cross-entropy of a softmax, or binary cross-entropy summed over the classes.
        mask: The positions that exist.

    >>> logits, bias = torch.zeros(1, 2), torch.tensor([[0.75, 0.25]])
    >>> ggd_loss(logits, torch.tensor([0]), bias)  # (1 − 0.75)·log 2
    tensor(0.1733)
    """
    labels = as_soft_labels(targets, logits)
    remainder = labels * (1 - strength * _aligned(bias_probs, logits).detach().clamp(0, 1))
    return cross_entropy(logits, remainder, reduction, link=link, mask=mask)


@full_precision
def pseudo_labels(targets: Tensor, bias_probs: Tensor, *, link: Link = "softmax") -> Tensor:
    """Gradient supervision's targets: what is left of the labels y after the biases H.

    Softmax: clip(y − H, 0, 1), the clipped negative gradient of Eq. 9. Sigmoid: 2y·σ(−2y·H), the
    form behind the paper's VQA figures. Both give y when H = 0, and carry no gradient.

    >>> pseudo_labels(torch.tensor([0]), torch.tensor([[0.75, 0.25]]))
    tensor([[0.2500, 0.0000]])
    """
    labels, explained = as_soft_labels(targets, bias_probs), bias_probs.detach()
    if _is_sigmoid(link):
        return 2 * labels * torch.sigmoid(-2 * labels * explained)
    return (labels - explained).clamp(0, 1)


@full_precision
def cross_entropy(
    logits: Tensor,
    labels: Tensor,
    reduction: Reduction = "mean",
    *,
    link: Link = "softmax",
    mask: Tensor | None = None,
) -> Tensor:
    """Cross-entropy against soft labels that are not renormalised, summed over the classes."""
    if _is_sigmoid(link):
        terms = F.binary_cross_entropy_with_logits(
            _hide(logits, mask, 0), labels.to(logits.dtype), reduction="none"
        )
    else:
        log_probs = _hide(logits, mask, torch.finfo(logits.dtype).min).log_softmax(-1)
        terms = -labels * log_probs.masked_fill(labels == 0, 0)  # 0·log 0 is 0
    losses = _hide(terms, mask, 0).sum(-1)
    if reduction == "none":
        return losses
    if reduction == "sum":
        return losses.sum()
    if reduction == "mean":
        return losses.sum() / len(losses)
    raise ValueError(f"reduction must be 'mean', 'sum' or 'none', got {reduction!r}")


@full_precision
def probabilities(logits: Tensor, link: Link = "softmax", mask: Tensor | None = None) -> Tensor:
    """The link applied to the logits; masked positions get 0."""
    visible = _hide(logits, mask, torch.finfo(logits.dtype).min)
    return visible.sigmoid() if _is_sigmoid(link) else visible.softmax(-1)


def as_soft_labels(targets: Tensor, like: Tensor) -> Tensor:
    """Targets of either kind, in the shape and type of `like`."""
    if like.ndim >= 2 and targets.shape == like.shape:
        return targets.to(like.dtype)
    if like.ndim >= 2 and targets.shape == like.shape[:-1] and not targets.is_floating_point():
        return torch.zeros_like(like).scatter_(-1, targets.long().unsqueeze(-1), 1)
    raise ValueError(
        f"for outputs of shape {tuple(like.shape)}, which must be [batch, ..., classes], targets "
        f"must be integers of shape {tuple(like.shape[:-1])} or soft labels of the outputs' shape; "
        f"got {targets.dtype} of shape {tuple(targets.shape)}"
    )


def _aligned(bias_probs: Tensor, logits: Tensor) -> Tensor:
    # Broadcasting one number per sample across the classes would be silently wrong.
    if bias_probs.shape not in (logits.shape, logits.shape[-1:]):
        raise ValueError(
            f"bias_probs must have the logits' shape {tuple(logits.shape)}, or be one prior over "
            f"the classes; got {tuple(bias_probs.shape)}"
        )
    return bias_probs


def _hide(values: Tensor, mask: Tensor | None, fill: float) -> Tensor:
    if mask is None:
        return values
    while mask.ndim < values.ndim:
        mask = mask.unsqueeze(1)
    return values.masked_fill(~mask.bool(), fill)


def _is_sigmoid(link: Link) -> bool:
    if link not in ("softmax", "sigmoid"):
        raise ValueError(f"link must be 'softmax' or 'sigmoid', got {link!r}")
    return link == "sigmoid"
