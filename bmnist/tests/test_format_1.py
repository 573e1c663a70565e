"""A run folder of format 1, which every later release must open. Never write it anew."""

import json
import shutil
from pathlib import Path

import pytest

STORED = Path(__file__).with_name("format-1")
TRAIN = (
    "train --preset smoke --model simplenet-1k --method ggd-gs --bias 1k --rho 0.99 --epochs 3 "
    "--lr 0.02 --device cpu --precision fp32 --out run"
)


@pytest.fixture
def metrics(bmnist):
    shutil.copytree(STORED, "run")
    stored = json.loads((STORED / "result.json").read_bytes())["metrics"]
    return pytest.approx(stored, abs=0.6)  # one digit of 200 may tip on another processor


def test_its_model_scores_as_it_did(bmnist, metrics):
    assert bmnist("evaluate run --device cpu --json")["metrics"] == metrics


def test_its_command_finds_it_done(bmnist, metrics):
    assert "already done" in bmnist(TRAIN).err


def test_it_resumes_from_its_checkpoint(bmnist, metrics):
    for name in ("result.json", "model.safetensors"):
        Path("run", name).unlink()
    resumed = bmnist(TRAIN)
    assert (resumed.status, "epoch 1/3" in resumed.err) == (0, False)
    assert json.loads(Path("run/result.json").read_bytes())["metrics"] == metrics
