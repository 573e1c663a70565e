"""SUM-DQ (Han et al., Eq. 36): the prior, the question branch and the base model, just added."""

from debiaskit import cross_entropy
from debiaskit.methods import Batch, Clock, Method, Network, Objective, Step, Trainer


class SumDQ(Method):
    uses_bias_models = True

    def train(self, model: Network, trainer: Trainer) -> None:
        trainer.fit(_Summed(model, *trainer.new_bias_models()))


class _Summed(Objective):
    """L(z + u′ + b, y), where the prior b is a probability."""

    def __init__(self, model: Network, prior: Network, branch: Network) -> None:
        super().__init__(model)
        self.prior, self.branch = prior, branch

    def forward(self, batch: Batch, clock: Clock) -> Step:
        features, batch = batch.through(self.model)
        logits, (types, question) = self.model.fc(features), batch.bias_inputs
        summed = logits.float() + self.branch(question).float() + self.prior(types)
        return Step(cross_entropy(summed, batch.targets, link=self.model.link), logits)
