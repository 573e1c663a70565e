"""GGD, Fig. 12: where each model looks."""

import torch
from matplotlib.figure import Figure
from torch import Tensor
from torch.nn import functional as F

from debiaskit.harness.figures import name_of, strip
from debiaskit.harness.training import open_run
from debiaskit.methods import Network
from debiaskit_bmnist._figures.style import Run, as_picture, panels
from debiaskit_bmnist._figures.training import BIAS_MODEL, trained_bias_model
from debiaskit_bmnist._task import TASK


def grad_cam(runs: list[Run]) -> Figure:
    digits = runs[0].experiment.splits.tests["unbiased"].to(torch.device("cpu"))
    firsts = [int((digits.labels == digit).nonzero()[0]) for digit in digits.labels.unique()]
    images = digits[torch.tensor(firsts)].images()
    # The rewritten layers hold no maps to hook.
    plain: list[Run] = [open_run(TASK, run.folder, device="cpu", plain=True) for run in runs]
    models = [(name_of(run), run.model) for run in plain]
    with_1k = [run for run in plain if run.result["bias"] == "1k" and run.state("main", BIAS_MODEL)]
    models += [("bias model 1k", trained_bias_model(run)) for run in with_1k[:1]]

    note = "Element-wise Grad-CAM for the predicted digit, which is written in the corner"
    figure, axes = panels(1 + len(models), len(images), (0.8, 0.78), runs, note)
    for axis, image in zip(axes[0], images, strict=True):
        axis.imshow(as_picture(image))
    for row, (_, model) in zip(axes[1:], models, strict=True):
        for axis, image, heat, digit in zip(
            row, images, *class_activation(model, images), strict=True
        ):
            axis.imshow(heat.numpy(), cmap="inferno", vmin=0, vmax=1)
            axis.contour(as_picture(image).min(2), [0.75], colors="white", linewidths=0.5)
            box = {"facecolor": "white", "pad": 1, "linewidth": 0}
            axis.text(0.05, 0.95, int(digit), va="top", size=7, bbox=box, transform=axis.transAxes)
    for axis in axes.flat:
        strip(axis)
    for axis, name in zip(axes[:, 0], ["input", *(name for name, _ in models)], strict=True):
        axis.set_ylabel(name, rotation=0, ha="right", va="center")
    return figure


def class_activation(model: Network, images: Tensor) -> tuple[Tensor, Tensor]:
    """Selvaraju et al.'s maps, each scaled to a peak of 1, and the predictions.

    They are read at SimpleNet's last layer, and at ResNet-18's first stage: at 28 pixels its later
    maps are too small to show anything.
    """
    layer = next(m for name, m in model.named_modules() if name.endswith(("layer1", "layers")))
    outputs: list[Tensor] = []
    with layer.register_forward_hook(lambda module, inputs, output: outputs.append(output)):
        best = model(images).max(1)
    (gradient,) = torch.autograd.grad(best.values.sum(), outputs)
    # Grad-CAM averages the gradient over the map. Before a global mean that changes nothing; in
    # ResNet-18's first stage it cancels, and leaves many maps blank.
    heat = (gradient * outputs[0].detach()).sum(1, keepdim=True).relu()
    heat = F.interpolate(heat, images.shape[2:], mode="bilinear")[:, 0]
    return heat / heat.amax((1, 2), keepdim=True).clamp(min=1e-12), best.indices
