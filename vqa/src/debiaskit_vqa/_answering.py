"""Puts many questions to a model."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import torch
from torch import Tensor

from debiaskit.harness.regions import RegionBatch, RegionReader, RegionStore
from debiaskit.harness.training import Runtime, send
from debiaskit.methods import Network
from debiaskit_vqa._data.records import Question
from debiaskit_vqa._data.vocabulary import Vocabulary
from debiaskit_vqa._models import Inputs

_SHOWN = 5


class Encoded(NamedTuple):
    """Questions as tensors on the CPU; `rows` are their images' places in the store."""

    tokens: Tensor
    types: Tensor
    rows: Tensor

    @classmethod
    def of(
        cls, questions: Sequence[Question], vocabulary: Vocabulary, store: RegionStore, name: object
    ) -> Self:
        texts = [question.text for question in questions]
        return cls(
            torch.from_numpy(vocabulary.encode(texts)),
            torch.tensor([vocabulary.type_of(text) for text in texts]),
            torch.from_numpy(store.rows([question.image for question in questions], name)),
        )

    def inputs(self, indices: Tensor, regions: RegionBatch) -> Inputs:
        device = regions.features.device
        return Inputs(
            send(self.tokens[indices], device), regions, send(self.types[indices], device)
        )


class Answers(NamedTuple):
    """Each question's five best answers and their scores, and the attention over its regions."""

    best: Tensor
    scores: Tensor
    attention: Tensor
    """With no columns, if the model looks at no image."""

    def texts(self, vocabulary: Vocabulary) -> list[str]:
        return [vocabulary.answers[number] for number in self.best[:, 0].tolist()]


@torch.no_grad()
def answer(model: Network, inputs: Inputs, runtime: Runtime) -> Answers:
    with runtime.autocast():
        parts = model.parts(inputs)
        logits = model.fc(parts["features"]).float()
    best = logits.topk(min(_SHOWN, logits.shape[1])).indices
    scores = logits.sigmoid() if model.link == "sigmoid" else logits.softmax(1)
    attention = parts.get("attention", logits[:, :0]).float()
    return Answers(best.cpu(), scores.gather(1, best).cpu(), attention.cpu())


def answer_all(
    model: Network, questions: Encoded, reader: RegionReader, runtime: Runtime, batch_size: int
) -> Answers:
    """Image by image, so that the questions about one share its reading and its projection."""
    order, found = [], []
    for indices, regions in reader.by_image(questions.rows, batch_size):
        order.append(indices)
        found.append(answer(model, questions.inputs(indices, regions), runtime))
    best, scores, maps = zip(*found, strict=True)
    most = max(part.shape[1] for part in maps)
    padded = [torch.nn.functional.pad(part, (0, most - part.shape[1])) for part in maps]
    as_asked = torch.cat(order).argsort()
    return Answers(*(torch.cat(parts)[as_asked] for parts in (best, scores, padded)))
