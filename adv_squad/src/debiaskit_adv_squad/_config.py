"""A run's settings. The defaults are the quick preset."""

from dataclasses import dataclass
from typing import Literal

from debiaskit import harness

Dataset = Literal["original", "extra", "extra-by-article"]


@dataclass(frozen=True, kw_only=True)
class Config(harness.Config):
    dataset: Dataset = "original"
    """original: SQuAD's training set. extra: and AddOneSent, which is half of the test set.
    extra-by-article: and AddOneSent for half of the articles, scored on the other half."""
    bias: str | None = None
    """se: a second BiDAF. overlap: a model of the words that each sentence shares with the
    question. None: se."""
    limit: int | None = None
    """Use about so many questions of each file, evenly spaced. None: all."""
    validation: int = 0
    """Hold out so many training articles, and score on them instead of the test sets."""
    max_context: int = 400
    """Do not train on passages of more tokens. Scoring takes any length."""
    model: Literal["bidaf"] = "bidaf"
    """The base model."""
    width: int = 32
    """Its hidden size; the paper's is 100."""
    glove: str | None = None
    """Frozen word vectors, such as 840B.300d. None: learn vectors for the commonest words."""
    char_cnn: bool = False
    """Add the original BiDAF's convolution over a word's characters."""
    word_features: bool = True
    """Tell the model each word's case, and whether question and passage share it. The paper's
    BiDAF has to learn that, which takes many epochs."""
    dropout: float = 0.0
    """The share of activations to drop."""
    max_answer: int = 15
    """An answer has at most so many tokens."""
    epochs: int = 2
    """Epochs to train for."""
    epoch_steps: int | None = 250
    """Steps in an epoch. None: one pass over the training set."""
    batch_size: int = 32
    """Questions in a step."""
    sort_by_length: bool = True
    """Put passages of like length in a batch."""
    optimizer: Literal["adam", "adadelta"] = "adam"
    """The paper's is Adadelta, at --lr 0.5."""
    lr: float = 5e-3
    """The peak learning rate."""
    lr_schedule: harness.RateSchedule = "cooldown"
    clip: float = 5.0
    """The greatest length of each model's gradient. 0: any."""
    average: float = 0.999
    """The decay of the weights' moving average, which is what is scored and saved. 0: none."""

    def check(self) -> None:
        super().check()
        harness.word_width(self.glove)
        harness.check_range(self, "limit", "max_context", "width", "max_answer", low=1)
        harness.check_range(self, "validation", "clip", low=0)
        harness.check_range(self, "average", low=0, high=1)
        harness.check_range(self, "dropout", low=0, high=0.9)
        if self.validation and self.dataset != "original":
            raise ValueError("--validation has no distracting sentences; use --dataset original")
