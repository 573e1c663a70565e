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
            every = self.gru(self.embedding(tokens))[0]
            return every[:, -1] if last else every
        levels = self._walk(list(tokens.T))[-1 if last else 0 :]
        states = [states.index_select(0, nodes) for states, nodes in levels]
        return states[0] if last else torch.stack(states, dim=1)

    def at_ends(self, tokens: Tensor, lengths: Tensor) -> Tensor:
        """For sentences of one token or more, padded at the back: the state at each one's last."""
        if not self.share:
            return self(tokens)[torch.arange(len(tokens), device=tokens.device), lengths - 1]
        order = lengths.argsort(descending=True, stable=True)
        going = (lengths > torch.arange(int(lengths.max()) + 1)[:, None]).sum(1).tolist()
        levels = self._walk([tokens[order[:count], step] for step, count in enumerate(going[:-1])])
        ended = [
            s.index_select(0, nodes[n:]) for (s, nodes), n in zip(levels, going[1:], strict=True)
        ]
        return torch.cat(ended[::-1]).index_select(0, order.argsort())

    def _walk(self, columns: list[Tensor]) -> list[tuple[Tensor, Tensor]]:
        """After each column of tokens: the distinct prefixes' states, and each sentence's prefix.

        A column may be shorter than the one before: the last sentences have then ended.
        """
        size, nodes, tree = self.embedding.num_embeddings, torch.zeros_like(columns[0]), []
        for column in columns:
            pairs, nodes = torch.unique(nodes[: len(column)] * size + column, return_inverse=True)
            tree.append((pairs % size, pairs // size, nodes))
        vectors = self.embedding(torch.cat([words for words, _, _ in tree]))
        inputs = self._gates(vectors, "ih").split([len(words) for words, _, _ in tree])
        states, levels = vectors.new_zeros(1, self.gru.hidden_size), []
        for (_, parents, nodes), from_words in zip(tree, inputs, strict=True):
            states = self._step(from_words, states, parents)
            levels.append((states, nodes))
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
