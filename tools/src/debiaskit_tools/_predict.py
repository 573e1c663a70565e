"""The `predict` verb."""

from pathlib import Path

import torch

from debiaskit.harness import Output, UserError
from debiaskit.harness.files import check_replaceable, open_source
from debiaskit.harness.training import Runtime
from debiaskit.harness.vision import find_images
from debiaskit_tools._csv import write_csv
from debiaskit_tools._image_commands import Predict
from debiaskit_tools._input.collection import Notes
from debiaskit_tools._learning.classifier import load
from debiaskit_tools._learning.reading import read_squares

_HEADER = ["path", "label", "probability", "problem"]


def predict(asked: Predict) -> Output:
    check_replaceable(asked.out, _require_predictions)
    runtime, paths = Runtime.choose(asked.device, asked.precision), find_images(asked.images)
    runtime.activate()
    model, broken = load(asked.run_folder).to(runtime.device), dict[Path, str]()
    rows: dict[Path, list[str]] = {}
    for batch, pixels in read_squares(paths, model._recipe.size, broken):
        with torch.no_grad(), runtime.autocast():
            logits = model(model._recipe.normalise(torch.from_numpy(pixels).to(runtime.device)))
        for path, probs in zip(batch, logits.float().softmax(1).tolist(), strict=True):
            label = model.classes[probs.index(max(probs))]
            rows[path] = [label, f"{max(probs):.4f}", "", *(f"{p:.4f}" for p in probs)]
    causes = [f"{path} ({cause})" for path, cause in broken.items()]
    if not rows:
        raise UserError(f"no image can be read: {causes[0]}")
    Notes().count("broken", "Files that cannot be read get no label", causes)
    about = {"predictions": str(asked.out), "images": len(rows), "broken": len(broken)}
    rows |= {path: ["", "", cause, *[""] * len(model.classes)] for path, cause in broken.items()}
    header = [*_HEADER, *(f"p({name})" for name in model.classes)]
    write_csv(asked.out, [header, *([path, *rows[path]] for path in paths)])
    return Output(f"{asked.out} labels {about['images']:,} images", about)


def _require_predictions(path: Path) -> None:
    with open_source(path) as file:
        if ",".join(_HEADER).encode() not in file.readline(100):
            raise UserError("it has another header")
