"""The `predict` verb."""

import numpy as np
import torch

from debiaskit.harness import Output, UserError, text_table
from debiaskit.harness.training import open_run
from debiaskit_bmnist._commands import Predict
from debiaskit_bmnist._data.pictures import find_pictures, read_picture
from debiaskit_bmnist._task import TASK


def predict(asked: Predict) -> Output:
    if not (paths := find_pictures(asked.images)):
        raise UserError("name at least one image after the run folder")
    run = open_run(TASK, asked.run_folder, device=asked.device, precision=asked.precision)
    invert = {"auto": None, "yes": True, "no": False}[asked.invert]
    images = torch.from_numpy(np.stack([read_picture(path, invert) for path in paths]))
    runtime = run.experiment.runtime
    with torch.no_grad(), runtime.autocast():
        logits = torch.cat([run.model(part.to(runtime.device)) for part in images.split(250)])

    lines, predictions = [["image", "digit", "probability"]], []
    for path, probs in zip(paths, logits.float().softmax(1).tolist(), strict=True):
        digit = probs.index(max(probs))
        lines.append([str(path), str(digit), f"{probs[digit]:.3f}"])
        predictions.append({"image": str(path), "digit": digit, "probabilities": probs})
    return Output(text_table(lines), {"predictions": predictions})
