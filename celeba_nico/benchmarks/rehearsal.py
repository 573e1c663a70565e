"""Runs the paper preset on 202,599 generated files, and prints each step's time and peak memory.

python rehearsal.py FOLDER; it needs 20 GB there. This says nothing about accuracy.
"""

import io
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from PIL import Image

# Images by (partition, blond, male), as in the official lists.
SIZES = np.array(
    [[71_629, 66_874, 22_880, 1_387], [8_535, 8_276, 2_874, 182], [9_767, 7_535, 2_480, 180]]
)


def generate(folder: Path) -> None:
    (folder / "img_align_celeba").mkdir(parents=True)
    generator, pictures = np.random.default_rng(0), []
    for _ in range(256):
        noise = Image.fromarray(generator.integers(256, size=(16, 13, 3), dtype=np.uint8))
        noise.resize((178, 218)).save(buffer := io.BytesIO(), "JPEG")
        pictures.append(buffer.getvalue())
    others = [f"Other_{number}" for number in range(38)]
    attributes, partitions = [str(SIZES.sum()), " ".join(["Blond_Hair", "Male", *others])], []
    for number, kind in enumerate(np.repeat(np.arange(SIZES.size), SIZES.ravel()), start=1):
        name, signs = f"{number:06}.jpg", [kind % 4 // 2 * 2 - 1, kind % 2 * 2 - 1, *[-1] * 38]
        (folder / "img_align_celeba" / name).write_bytes(pictures[number % 256])
        attributes.append(" ".join(map(str, [name, *signs])))
        partitions.append(f"{name} {kind // 4}")
    (folder / "list_attr_celeba.txt").write_text("\n".join(attributes))
    (folder / "list_eval_partition.txt").write_text("\n".join(partitions))


def measure(*words: object) -> None:
    started = time.perf_counter()
    child = subprocess.Popen([sys.executable, "-m", "debiaskit_celeba_nico", *map(str, words)])
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{words[0]} failed")
    print(f"{words[0]}: {time.perf_counter() - started:.0f} s, {usage.ru_maxrss / 1e6:.2f} GB")


if __name__ == "__main__":
    data = Path(sys.argv[1])
    if not (data / "celeba").exists():
        generate(data / "celeba")
    flags = ["--preset", "paper", "--pretrained", "timm/resnet18.a1_in1k", "--data", data]
    measure("prepare", *flags, *sys.argv[2:])
    measure("train", *flags, "--max-steps", 3, "--out", data / "run", *sys.argv[2:])
