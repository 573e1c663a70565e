"""A small job for each extra. `standalone.py` runs it where only that extra is installed.

The imports are inside the jobs, since each job's environment lacks the others' packages.
"""

import pkgutil
import sys
from collections.abc import Callable
from pathlib import Path

from workspace import ROOT

_TINY_BACKBONE = "test_resnet.pt"
TINY_IMAGE_FLAGS = f"--backbone {_TINY_BACKBONE} --size 32 --data data"


def save_tiny_backbone(folder: Path = Path()) -> None:
    import timm
    import torch

    torch.save(timm.create_model("test_resnet").state_dict(), folder / _TINY_BACKBONE)


def train_toy(*flags: str) -> None:
    from debiaskit import harness

    sys.path.append(str(ROOT / "core/tests/toy"))
    task = pkgutil.resolve_name("debiaskit_toy:TASK")
    assert harness.main(task, ["train", "--out", "run", *flags]) == 0


def log_to_tensorboard() -> None:
    train_toy("--tensorboard")
    assert list(Path("run/tensorboard").iterdir())


def load_a_backbone() -> None:
    from debiaskit.harness.backbones import load_backbone

    save_tiny_backbone()
    load_backbone(_TINY_BACKBONE)


def read_back(name: str) -> None:
    from debiaskit.harness.vision import read_image

    assert read_image(Path(name)).size == (64, 48)


def read_png() -> None:
    from PIL import Image

    Image.new("L", (64, 48)).save("blank.png")
    read_back("blank.png")


def read_heic() -> None:
    import pillow_heif
    from PIL import Image

    pillow_heif.from_pillow(Image.new("L", (64, 48))).save("blank.heic")
    read_back("blank.heic")


def read_dicom() -> None:
    import numpy as np
    import pydicom

    scan = pydicom.Dataset()
    scan.set_pixel_data(np.eye(48, 64, dtype=np.uint8), "MONOCHROME2", 8)
    scan.SOPClassUID = pydicom.uid.CTImageStorage
    scan.save_as("scan.dcm", enforce_file_format=True)
    read_back("scan.dcm")


def store_regions() -> None:
    import numpy as np

    from debiaskit.harness.regions import Regions, RegionSource, convert

    images = [Regions("only", np.ones((2, 3)), np.ones((2, 4)))]
    source = RegionSource("made up", "0" * 16, 6, lambda skip: iter(images[skip:]))
    assert len(convert(Path("store"), [source])) == 1


def run_page(name: str) -> None:
    from examples import blocks_of, points, write_pairs

    names = points() | ({"pairs": write_pairs()} if name == "transformers" else {})
    for block in blocks_of(ROOT / f"docs/{name}.md"):
        block.run(names)


def run_tools(*lines: str) -> None:
    from debiaskit_tools.__main__ import main

    for line in lines:
        assert main(line.split()) == 0, line


def export_onnx() -> None:
    save_tiny_backbone()
    fit = f"fit shapes/labels.csv --method erm --out model {TINY_IMAGE_FLAGS}"
    run_tools("example shapes --images 60", fit, "export model")


def fit_parquet() -> None:
    import pyarrow.parquet

    columns = {name: [n % step for n in range(300)] for name, step in (("x", 6), ("label", 2))}
    pyarrow.parquet.write_table(pyarrow.table(columns), "rows.parquet")
    run_tools("fit rows.parquet --method erm --out model --data data")


def fit_text() -> None:
    from examples import write_pairs

    write_pairs()
    run_tools("fit pairs.csv --text premise hypothesis --method erm --out model --data data")


def submit_locally() -> None:
    import submitit

    from debiaskit_tools._sweep.slurm import Resumable

    job = Resumable([sys.executable, "-c", "open('ran', 'x')"])
    submitit.LocalExecutor("logs").submit(job).result()
    assert Path("ran").exists()


JOBS: dict[str, Callable[[], None]] = {
    "backbones": load_a_backbone,
    "dicom": read_dicom,
    "harness": train_toy,
    "heic": read_heic,
    "lightning": lambda: run_page("lightning"),
    "onnx": export_onnx,
    "regions": store_regions,
    "sklearn": lambda: run_page("sklearn"),
    "slurm": submit_locally,
    "tables": fit_parquet,
    "tensorboard": log_to_tensorboard,
    "text": fit_text,
    "transformers": lambda: run_page("transformers"),
    "vision": read_png,
}

if __name__ == "__main__":
    JOBS[sys.argv[1]]()
