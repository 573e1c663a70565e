"""A GRU over words that computes each distinct beginning of a batch's sentences once."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class PrefixGRU(nn.Module):
    """Word vectors and a one-layer GRU. Token 0 is padding: a zero vector, and not masked.

    With `share`, the states are those of `nn.GRU` at less cost on a CPU. Sentences padded at the
    front all start alike, and questions go on alike: "what is the".
    """

    def __init__(self, words: int, word_width: int, width: int, share: bool) -> None:
        super().__init__()
        self.embedding = nn.Embedding(words + 1, word_width, padding_idx=0)
        self.gru, self.share = nn.GRU(word_width, width, batch_first=True), share

    def forward(self, tokens: Tensor, last: bool = False) -> Tensor:
        """[batch, length, width] states, or only the last, [batch, width]."""
        if not self.share:
            states = self.gru(self.embedding(tokens))[0]
            return states[:, -1] if last else states
        levels = self._tree(tokens)
        vectors = self.embedding(torch.cat([words for words, _, _ in levels]))
        from_words = self._gates(vectors, "ih")
        inputs = from_words.split([len(words) for words, _, _ in levels])
        state, kept = vectors.new_zeros(1, self.gru.hidden_size), []
        for step, ((_, parents, nodes), gates) in enumerate(zip(levels, inputs, strict=True)):
            state = self._step(gates, state, parents)
            if not last or step == len(levels) - 1:
                kept.append(state.index_select(0, nodes))
        return kept[0] if last else torch.stack(kept, dim=1)

    def _tree(self, tokens: Tensor) -> list[tuple[Tensor, Tensor, Tensor]]:
        """For each length: its distinct prefixes' last words and parents, and each sentence's."""
        size, nodes, levels = self.embedding.num_embeddings, torch.zeros_like(tokens[:, 0]), []
        for column in tokens.T:
            pairs, nodes = torch.unique(nodes * size + column, return_inverse=True)
            levels.append((pairs % size, pairs // size, nodes))
        return levels

    def _gates(self, values: Tensor, side: str) -> Tensor:
        weight, bias = (getattr(self.gru, f"{kind}_{side}_l0") for kind in ("weight", "bias"))
        return F.linear(values, weight, bias)

    def _step(self, from_words: Tensor, before: Tensor, parents: Tensor) -> Tensor:
        from_state = self._gates(before, "hh")
        reset, keep, new = from_words.to(before.dtype).chunk(3, dim=1)
        resets, keeps, news = from_state.index_select(0, parents).to(before.dtype).chunk(3, dim=1)
        candidate = (new + (reset + resets).sigmoid() * news).tanh()
        return candidate.lerp(before.index_select(0, parents), (keep + keeps).sigmoid())
