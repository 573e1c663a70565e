"""BiDAF (Seo et al., 2017), in the form that GGD's authors ran."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from debiaskit.methods import Network
from debiaskit_adv_squad._config import Config
from debiaskit_adv_squad._models.embedding import Embedding, Text
from debiaskit_adv_squad._models.lstm import BiLSTM

_NEVER = -1e30


class BiDAF(Network):
    """From passages and questions to logits of the answer's start and end, [batch, 2, tokens]."""

    def __init__(self, words: int, word_width: int, config: Config, rewritten: bool) -> None:
        super().__init__()
        h, dropout = config.width, config.dropout
        self.embedding = Embedding(words, word_width, config)
        self.encoder = BiLSTM(h, h, 1, dropout, rewritten)
        self.attention = _Attention(2 * h, dropout)
        self.modelling = BiLSTM(8 * h, h, 2, dropout, rewritten)
        self.ending = BiLSTM(2 * h, h, 1, dropout, rewritten)
        self.from_attention = nn.Linear(8 * h, 2)
        self.start, self.end = nn.Linear(2 * h, 1), nn.Linear(2 * h, 1)
        self.fc = nn.Identity()  # the classes are the passage's tokens

    def embed(self, inputs: tuple[Text, Text]) -> Tensor:
        passage, question = inputs
        c, q = (self.encoder(self.embedding(text), text) for text in inputs)
        attended = self.attention(c, q, passage.mask, question.mask)
        modelled = self.modelling(attended, passage)
        ends = torch.cat([self.start(modelled), self.end(self.ending(modelled, passage))], 2)
        logits = (self.from_attention(attended) + ends).float().transpose(1, 2)
        return logits.masked_fill(~passage.mask[:, None], _NEVER)


class _Attention(nn.Module):
    """S_ij = u·c_i + v·q_j + w·(c_i ⊙ q_j) + b, and then [c; a; c ⊙ a; c ⊙ z].

    a = Rq and z = RKᵀc, where R and K are the softmax of S over j and over i.
    """

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.u, self.v = (
            nn.init.xavier_uniform_(nn.Parameter(torch.empty(width, 1))) for _ in "uv"
        )
        self.w = nn.init.xavier_uniform_(nn.Parameter(torch.empty(1, 1, width)))
        self.b = nn.Parameter(torch.zeros(1))
        self.dropout = nn.Dropout(dropout)

    def forward(self, c: Tensor, q: Tensor, in_passage: Tensor, in_question: Tensor) -> Tensor:
        some_c, some_q = self.dropout(c), self.dropout(q)
        # u and w are applied to the question, which is the shorter text.
        similarity = some_c @ (some_q * self.w + self.u.T).mT + (some_q @ self.v).mT + self.b
        over_question = similarity.float().masked_fill(~in_question[:, None], _NEVER).softmax(2)
        over_passage = similarity.float().masked_fill(~in_passage[..., None], _NEVER).softmax(1)
        a, z = over_question @ q, over_question @ (over_passage.mT @ c)
        return torch.cat([c, a, c * a, c * z], 2)


def best_spans(logits: Tensor, max_tokens: int) -> tuple[Tensor, Tensor]:
    """The [batch, 2] tokens i ≤ j < i + max_tokens with the most p_start(i)·p_end(j), and that."""
    start, end = logits.log_softmax(2).unbind(1)
    width = min(max_tokens, end.shape[1])
    ends = F.pad(end, (0, width - 1), value=-torch.inf).unfold(1, width, 1)
    best, place = (start[..., None] + ends).flatten(1).max(1)
    first = place // width
    return torch.stack([first, first + place % width], 1), best.exp()
