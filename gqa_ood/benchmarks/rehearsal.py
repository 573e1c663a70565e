"""Rehearses the paper preset on generated files with GQA's number of questions and groups.

    python gqa_ood/benchmarks/rehearsal.py SCRATCH

The objects have the real shape, but for 2,000 images only. SCRATCH needs 4 GB. Accuracy on
these files means nothing. Linux only.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from safetensors import safe_open

QUESTIONS, LOCAL_GROUPS, GLOBAL_GROUPS, ANSWERS, WORDS, IMAGES = (
    943_000,
    133_328,
    115,
    1842,
    2933,
    2000,
)


def record(number: int) -> dict[str, Any]:
    """With all the official fields, at about their length."""
    words = " ".join(f"w{(number * step) % WORDS}" for step in range(1, 4 + number % 13))
    others = [f"0{number + step}" for step in range(4)]
    step = {"operation": "select", "dependencies": [], "argument": f"furniture ({number})"}
    return {
        "imageId": str(number % IMAGES),
        "question": f"{words}?",
        "answer": f"answer {number * 7 % ANSWERS}",
        "fullAnswer": f"{words}.",
        "groups": {"global": f"g{number % GLOBAL_GROUPS}", "local": f"l{number % LOCAL_GROUPS}"},
        "isBalanced": True,
        "types": {"detailed": "categoryThat", "semantic": "cat", "structural": "query"},
        "semantic": [step] * 3,
        "semanticStr": f"select: furniture ({number})->filter color: brown [0]->query: name [1]",
        "annotations": {part: {"1": str(number)} for part in ("answer", "question", "fullAnswer")},
        "entailed": others,
        "equivalent": others[:1],
    }


def generate(folder: Path) -> None:
    folder.mkdir(parents=True)
    sizes = {
        "train_balanced_questions": QUESTIONS,
        "ood_testdev_head": 170,
        "ood_testdev_tail": 110,
    }
    for prefix, (name, size) in enumerate(sizes.items()):
        with (folder / f"{name}.json").open("w", encoding="utf-8") as file:
            entries = (
                f'{"," if n else "{"}"{prefix}{n}": {json.dumps(record(n))}' for n in range(size)
            )
            file.writelines(entries)
            file.write("}")
    features = np.random.default_rng(0).random((100, 2048), np.float32)
    with h5py.File(folder / "gqa_objects_0.h5", "w") as shard:
        shard["bboxes"] = np.zeros((IMAGES, 100, 4), np.float32)
        rows = shard.create_dataset("features", (IMAGES, *features.shape), np.float32)
        for image in range(IMAGES):
            rows[image] = features
    info = {
        image: {"file": 0, "idx": image, "objectsNum": 20 + image % 80} for image in range(IMAGES)
    }
    (folder / "gqa_objects_info.json").write_text(json.dumps(info), encoding="utf-8")


def run(line: str, *paths: str | Path) -> None:
    started = time.monotonic()
    command = [sys.executable, "-m", "debiaskit_gqa_ood", *line.split(), *paths]
    _, failed, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    if failed:
        sys.exit(1)
    print(
        f"{line}: {time.monotonic() - started:.0f} s, {usage.ru_maxrss * 1024e-9:.2f} GB",
        flush=True,
    )


def main(scratch: Path) -> None:
    generate(scratch / "gqa_ood")
    run("prepare --dataset gqa-ood", "--data", scratch)
    for method in ("ggd-cr --bias lq", "rubi --bias l", "lnl --bias l"):
        line = f"train --preset paper --glove None --max-steps 4 --method {method}"
        run(line, "--data", scratch, "--out", scratch / method.split()[0])
    with safe_open(scratch / "ggd-cr/checkpoint.safetensors", "numpy") as checkpoint:
        table = checkpoint.get_tensor("objective.ensemble.bias_models.0.probs")
    print(f"the local groups' table: {table.nbytes / 1e6:.1f} MB")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
