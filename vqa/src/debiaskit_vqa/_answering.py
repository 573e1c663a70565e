"""Puts many questions to a model."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import torch
from torch import Tensor

from debiaskit.harness.regions import RegionReader, RegionStore
from debiaskit.harness.training import Runtime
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

    def inputs(self, indices: Tensor, reader: RegionReader, device: torch.device) -> Inputs:
        regions = reader.read(self.rows[indices])
        return Inputs(self.tokens[indices].to(device), regions, self.types[indices].to(device))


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
    order, found = questions.rows.argsort(stable=True), []
    batches = order.split(batch_size)
    for number, indices in enumerate(batches, start=1):
        inputs = questions.inputs(indices, reader, runtime.device)
        if number < len(batches):
            reader.expect(questions.rows[batches[number]])
        found.append(answer(model, inputs, runtime))
    best, scores, maps = zip(*found, strict=True)
    most = max(part.shape[1] for part in maps)
    padded = [torch.nn.functional.pad(part, (0, most - part.shape[1])) for part in maps]
    return Answers(*(torch.cat(parts)[order.argsort()] for parts in (best, scores, padded)))
