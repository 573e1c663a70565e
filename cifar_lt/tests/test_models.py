import pytest
import torch

from debiaskit.harness.training import Runtime
from debiaskit_cifar_lt._config import Config
from debiaskit_cifar_lt._experiment import CifarExperiment
from debiaskit_cifar_lt._models import CifarResNet, PatchNet


@pytest.mark.parametrize(("classes", "count"), [(10, 464_154), (100, 470_004)])
def test_resnet32_has_the_published_size(classes, count):
    assert sum(weights.numel() for weights in CifarResNet(32, classes).parameters()) == count


def test_the_patch_model_sees_only_four_pixels_across():
    torch.manual_seed(0)
    images = torch.randn(1, 3, 32, 32, requires_grad=True)
    PatchNet(10).eval().layers(images)[0, :, 5, 5].sum().backward()
    assert images.grad.any(1).sum() == 4 * 4


@pytest.mark.parametrize("model", ["resnet8", "resnet18"])
def test_the_tuned_path_trains_as_plain_pytorch_does(data, model):
    outputs = []
    for tuned in (True, False):
        config = Config(model=model, imbalance=1.0, crop=32, optimizer="sgd", lr=1e-3)
        experiment = CifarExperiment(config, Runtime(torch.device("cpu"), "fp32", tuned))
        torch.manual_seed(0)
        network, batch = experiment.new_model(), experiment.batch(torch.arange(16), augment=True)
        optimizer = experiment.optimizer(network.parameters())
        torch.nn.functional.cross_entropy(before := network(batch.inputs), batch.targets).backward()
        optimizer.step()
        outputs.append(network(batch.inputs) - before)
    assert (outputs[0] - outputs[1]).norm() < 0.02 * outputs[1].norm()


def test_bias_d_is_the_class_prior(data):
    experiment = CifarExperiment(Config(bias="d", imbalance=0.05), Runtime.choose("cpu"))
    (prior,), sizes = experiment.new_bias_models(), torch.tensor([20, 14, 10, 7, 5, 3, 2, 1, 1, 1])
    batch = experiment.batch(torch.arange(3), augment=False)
    torch.testing.assert_close(prior(*batch.bias_inputs), (sizes / 64).expand(3, -1))
