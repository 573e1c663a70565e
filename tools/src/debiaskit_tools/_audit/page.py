"""report.html: one file that loads nothing and runs nothing."""

import base64
import io
from collections import Counter
from importlib import resources
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from debiaskit.harness.files import write_output
from debiaskit.harness.vision import MAX_PIXELS, read_image, square
from debiaskit_tools._input.dataset import Dataset
from debiaskit_tools._learning.scores import FEW

# With these, the page stays under 10 MB even if every picture is noise.
_CLASSES, _EACH_END, _PAIRS, _ROWS, _SIDE = 40, 10, 20, 60, 96


def write_page(
    path: Path,
    found: dict[str, Any],
    dataset: Dataset,
    scores: NDArray[np.float32],
    twins: dict[int, int],
) -> None:
    def picture(row: int) -> dict[str, str]:
        item = dataset.collection.items[row]
        image = Image.fromarray(square(read_image(item.path, MAX_PIXELS, _SIDE), _SIDE))
        image.save(buffer := io.BytesIO(), "JPEG", quality=75)
        return {
            "source": "data:image/jpeg;base64," + base64.b64encode(buffer.getvalue()).decode(),
            "name": item.name,
            "split": str(dataset.splits[row]),
            "group": ", ".join(g.names[g.codes[row]] for g in dataset.groups.values()),
        }

    ranked, classes = np.argsort(-scores, kind="stable"), []
    sizes = Counter(dataset.labels.codes.tolist())
    for label, size in sorted(sizes.most_common(_CLASSES)):
        own, count = ranked[dataset.labels.codes[ranked] == label], min(_EACH_END, (size + 1) // 2)
        ends = {"Most typical": own[::-1][:count], "Least typical": own[:count]}
        shown = {title: list(map(picture, rows)) for title, rows in ends.items()}
        classes.append({"name": dataset.labels.names[label], "size": size, "ends": shown})

    source = resources.files(__package__).joinpath("report.html").read_text(encoding="utf-8")
    template = jinja2.Template(source, autoescape=True, undefined=jinja2.StrictUndefined)
    page = template.render(
        **found,
        classes=classes,
        pairs=[(picture(other), picture(row)) for row, other in list(twins.items())[:_PAIRS]],
        most_rows=_ROWS,
        few=FEW,
    )
    write_output(path, [page.encode(errors="replace").decode()])
