"""Training methods, one to a file: `ggd_cr.py` is `--method ggd-cr`.

A file holds the method's loss as a pure function, and one `Method` whose fields are its flags.
The names below are all that a method knows of the loop and the task that it runs in.
"""

from debiaskit._shares import whole_batch
from debiaskit.methods._contract import (
    Batch,
    Branch,
    Clock,
    Method,
    Network,
    Objective,
    Sampler,
    Stage,
    Step,
    Trainer,
)

__all__ = [
    "Batch",
    "Branch",
    "Clock",
    "Method",
    "Network",
    "Objective",
    "Sampler",
    "Stage",
    "Step",
    "Trainer",
    "whole_batch",
]
