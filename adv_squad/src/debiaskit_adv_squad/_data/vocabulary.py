"""Which words have a vector. Row 0 of the embedding is zero, for padding and all other words."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor

from debiaskit.harness import UserError
from debiaskit.harness.text import load_glove
from debiaskit_adv_squad._data.corpus import Corpus

_LEARNED = 5000


def rows_of(words: Sequence[str], vocabulary: Sequence[str]) -> Tensor:
    rows = {word: row for row, word in enumerate(vocabulary, start=1)}
    return torch.tensor([next((rows[s] for s in _spellings(w) if s in rows), 0) for w in words])


def commonest_words(corpus: Corpus) -> list[str]:
    counts: Counter[str] = Counter()
    for word, count in zip(corpus.words, corpus.counts.tolist(), strict=True):
        counts[word.lower()] += count
    return [word for word, _ in counts.most_common(_LEARNED)]


def words_with_vectors(corpus: Corpus, data: Path, glove: str) -> tuple[list[str], Tensor]:
    """The entries of that GloVe release which the corpus needs, and their vectors."""
    wanted = list(dict.fromkeys(spelling for w in corpus.words for spelling in _spellings(w)))
    vectors = torch.from_numpy(load_glove(data, glove, wanted))
    found = vectors.any(1).nonzero()[:, 0]
    rows = rows_of(corpus.words, [wanted[place] for place in found.tolist()]).unique()
    used = found[rows[rows > 0] - 1]
    if not len(used):
        raise UserError(f"--glove {glove} has a vector for none of the training set's words")
    return [wanted[place] for place in used.tolist()], vectors[used]


def _spellings(word: str) -> tuple[str, ...]:
    return word, word.lower(), word.capitalize(), word.upper()
