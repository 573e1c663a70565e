"""A changing-priors split of VQA v2, by the method of VQA-CP. It is not the official split."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from debiaskit_vqa._data.records import Example
from debiaskit_vqa._data.vocabulary import tokenise


def resplit(examples: Sequence[Example], seed: int) -> tuple[list[Example], list[Example]]:
    """Training and test sets that share no (question type, answer) pair.

    Until the test set has a third of the questions, it takes a group of equal pairs at random,
    and training takes the group that has most of the test set's words that it still lacks.
    """
    by_pair = defaultdict(list)
    for example in examples:
        by_pair[example.annotation.question_type, example.annotation.majority].append(example)
    groups = [by_pair[pair] for pair in sorted(by_pair)]
    words = [
        {word for question, _ in group for word in tokenise(question.text)} for group in groups
    ]
    groups_with = defaultdict(list)
    for number, own in enumerate(words):
        for word in own:
            groups_with[word].append(number)

    gains = np.zeros(len(groups))  # how many lacking words each group has; −inf once it is taken
    trained: set[str] = set()
    lacking: set[str] = set()
    test: list[Example] = []
    for number in np.random.default_rng(seed).permutation(len(groups)):
        if 3 * len(test) >= len(examples):
            break
        if gains[number] == -np.inf:
            continue
        test += groups[number]
        gains[number] = -np.inf
        for word in words[number] - trained - lacking:
            lacking.add(word)
            gains[groups_with[word]] += 1
        if gains[best := int(gains.argmax())] > 0:
            gains[best] = -np.inf
            for word in words[best] & lacking:
                lacking.remove(word)
                gains[groups_with[word]] -= 1
            trained |= words[best]
    tested = {question.id for question, _ in test}
    return [example for example in examples if example.question.id not in tested], sorted(test)
