import csv
import shutil
from pathlib import Path

import pytest
import torch
from PIL import Image

import debiaskit_tools
from debiaskit_tools._learning.tables import greedy_tables


def read_csv(path):
    return list(csv.DictReader(Path(path).read_text("utf-8-sig").splitlines()))


def test_ggd_lifts_the_worst_group_and_says_so(cli, tiny, biased):
    result = cli(f"fit {biased} --group ward {tiny} --out run")
    assert (result["method"], result["supervision"]) == ("ggd-gs", "bias labels")
    assert result["metrics"]["worst_group"] > result["baseline"]["worst_group"] + 10
    assert result["verdict"]["outcome"] == "helped"
    assert [group["test"] for group in result["groups"]] == [40] * 4
    assert cli(f"fit {biased} --group ward {tiny} --out run") == result
    assert "another --seed" in cli(f"fit {biased} --group ward {tiny} --seed 1 --out run", status=2)


def test_without_groups_the_validation_split_chooses(cli, tiny, biased):
    result = cli(f"fit {biased} {tiny} --out run")
    tried = result["validation_worst_class"]
    assert tried.keys() == {"class-balanced", "chi2", "ggd-cr"}
    assert (tried[result["method"]], result["supervision"]) == (max(tried.values()), "none")


@pytest.mark.parametrize("flags", ["--group ward", "--method chi2", "--finetune --method lff"])
def test_predict_and_load_agree_with_the_score(cli, tiny, biased, flags):
    result = cli(f"fit {biased} {flags} --epochs 1 {tiny} --out run")
    shutil.rmtree("cache")
    test = [row for row in read_csv(biased) if row["split"] == "test"]
    files = [biased.parent / row["path"] for row in test]
    cli("predict run --out said.csv --device cpu", *map(str, files))
    said = [row["label"] for row in read_csv("said.csv")]
    right = sum(label == row["label"] for label, row in zip(said, test, strict=True))
    assert 100 * right / len(test) == pytest.approx(result["metrics"]["accuracy"])

    model = debiaskit_tools.load("run")
    with Image.open(files[0]) as first:
        inputs = torch.stack([model.preprocess(each) for each in (first, *files[1:])])
    assert [model.classes[n] for n in model(inputs).argmax(1)] == said


def test_a_tiny_set_with_hostile_names_and_bad_files(cli, tiny, paint):
    for n in range(20):
        paint(Path("mine", ("=1+1", "b")[n % 2], f"{n}.png"), 8 * (n % 2), seed=n)
    Path("mine/b/broken.png").write_bytes(b"not an image")
    Image.new("1", (9000, 9000)).save("mine/b/huge.png")
    result = cli(f"fit mine --method class-balanced {tiny} --out run")
    assert result["data"]["problems"] == {"broken": 2}
    assert "over 80 million" in str(result["notes"])
    assert result["verdict"]["text"][0].startswith("De-biasing did not")
    assert result["verdict"]["text"][1].startswith("Too small to tell")

    assert cli("predict run mine --out said.csv")["broken"] == 2
    assert {row["label"] for row in read_csv("said.csv")} == {"'=1+1", "b", ""}
    Path("notes.csv").write_text("mine")
    assert "exists" in cli("predict run mine --out notes.csv", status=2)
    assert "did not write" in cli(f"fit mine {tiny} --out mine", status=2)


def test_a_changed_file_is_looked_at_again(cli, tiny, paint):
    def fingerprint(out):
        return cli(f"fit mine --method lff --epochs 1 {tiny} --out {out}")["data"]["fingerprint"]

    for n in range(8):
        paint(Path(f"mine/{n % 2}/{n}.png"), seed=n)
    first, again = fingerprint("a"), fingerprint("b")
    paint(Path("mine/0/0.png"), seed=99)
    assert first == again != fingerprint("c")


def test_a_group_that_fixes_the_label_is_explained(cli, tiny, paint):
    for n in range(8):
        paint(Path(f"{n}.png"), seed=n)
    lines = [f"{n}.png,{n % 2},{'AB'[n % 2]}" for n in range(8)]
    Path("t.csv").write_text("\n".join(["path,label,ward", *lines]))
    assert "fixes the label completely" in cli(f"fit t.csv --group ward {tiny} --out a", status=2)
    assert not Path("a").exists()


@pytest.mark.parametrize(
    ("backbone", "message"),
    [("resnet18.a1_in1k", "Without a network"), ("nonesuch", "neither a file nor a name")],
)
def test_a_backbone_that_cannot_be_had(cli, biased, monkeypatch, backbone, message):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", "empty")
    assert message in cli(f"fit {biased} --backbone {backbone} --out run", status=2)


def test_greedy_tables_by_hand():
    labels = torch.tensor([0, 0, 0, 0, 1, 1, 1, 1])
    columns = {"idle": torch.tensor([0, 0, 1, 1, 0, 0, 1, 1]), "telling": labels.clone()}
    tables = greedy_tables(columns, labels, 2)
    assert list(tables) == ["telling", "idle"]
    # Four images of a value, and one imagined at the prior: 4.5 of 5.
    expected = torch.tensor([[0.9, 0.1], [0.1, 0.9]])
    torch.testing.assert_close(tables["telling"](torch.arange(2)), expected)
    torch.testing.assert_close(tables["idle"](torch.arange(2)), torch.zeros(2, 2))
