"""UpDn (Anderson et al.), in the form of GGD's code."""

from torch import Tensor, nn

from debiaskit.harness.layers import normed, rectified
from debiaskit.harness.regions import RegionBatch
from debiaskit_vqa._models.base import Inputs, Sizes, VqaNetwork, hide_padding


class AttendingNetwork(VqaNetwork):
    """The question's last state weighs the regions; a subclass joins it with their sum."""

    def __init__(self, sizes: Sizes, rewritten: bool) -> None:
        super().__init__(sizes, rewritten)
        self.region_key = rectified(sizes.region_width, sizes.width)
        self.question_key = rectified(sizes.width, sizes.width)
        self.drop, self.score = self.dropout(0.2), normed(sizes.width, 1)
        self.join: nn.Module

    def parts(self, inputs: Inputs) -> dict[str, Tensor]:
        question, regions = self.encoder(inputs.tokens, last=True), inputs.regions
        scores = hide_padding(self._scores(question, regions).float(), regions.present)
        attention = scores.softmax(1)
        features = regions.per_sample(regions.features)
        image = (attention[:, None].to(features.dtype) @ features).squeeze(1)
        joint = self.join(question, image)
        return {"features": joint, "question": question, "image": image, "attention": attention}

    def _scores(self, question: Tensor, regions: RegionBatch) -> Tensor:
        keys = regions.per_sample(self.region_key(regions.features))
        query = self.question_key(question)[:, None]
        if not self.rewritten:
            return self.score(self.drop(keys * query)).squeeze(2)
        # The product with the query moves to the small side of the sum.
        return (query * self.score.weight @ self.drop(keys).mT).squeeze(1) + self.score.bias


class UpDn(AttendingNetwork):
    def __init__(self, sizes: Sizes, rewritten: bool) -> None:
        super().__init__(sizes, rewritten)
        self.join = _Product(sizes)


class _Product(nn.Module):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.question = rectified(sizes.width, sizes.width)
        self.image = rectified(sizes.region_width, sizes.width)

    def forward(self, question: Tensor, image: Tensor) -> Tensor:
        return self.question(question) * self.image(image)
