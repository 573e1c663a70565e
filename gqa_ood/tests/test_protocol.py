"""Scoring, and building head and tail."""

import json
from pathlib import Path

import pytest

GOLD = "data/gqa_ood/ood_testdev_all.json"
RIGHT = [("020", "red"), ("021", "red"), ("030", "unheard of")]


def test_score_gives_the_official_figures(cli, real):
    files = (
        "--gold",
        real / "ood_testdev_all.json",
        "--predictions",
        real / "scoring/predictions.json",
    )
    expected = json.loads((real / "scoring/expected.json").read_text())
    assert cli("score", *files) == expected | {"avg": 40.88}


def test_the_official_head_and_tail_are_rebuilt(cli, real):
    assert cli("split --out built", real / "ood_testdev_all.json")["all"] == 2796
    for name in ("ood_testdev_head.json", "ood_testdev_tail.json"):
        assert json.loads(Path("built", name).read_text()) == json.loads((real / name).read_text())
    # Choosing the imbalanced groups a second time leaves few.
    assert (
        cli("split --out again --groups imbalanced", real / "ood_testdev_all.json")["groups"] == 65
    )


def test_a_split_by_hand(cli):
    # Entropies 1, 1, 1 and 0.72; in the last group the mean count is 5, so 6 is the border.
    groups = {"even": "ab", "single": "aaa", None: "aabb", "skewed": "a" * 8 + "b" * 2}
    rows = [(group, answer) for group, answers in groups.items() for answer in answers]
    content = {
        f"0{n}": {"imageId": 1, "question": "?", "answer": answer, "groups": {"local": group}}
        for n, (group, answer) in enumerate(rows)
    }
    Path("mine.json").write_text(json.dumps(content), encoding="utf-8-sig")
    built = cli("split mine.json --out a")
    assert (built["groups"], built["head"], built["tail"]) == (1, 8, 2)
    assert list(json.loads(Path("a/ood_mine_tail.json").read_text())) == ["017", "018"]
    assert cli("split mine.json --out b --alpha 0.6")["head"] == 8  # on the border is head
    assert "empty head" in cli("split mine.json --out c --alpha 0.61", status=2)
    assert "holds other questions" in cli("split mine.json --out a --groups all", status=2)


@pytest.fixture
def score(cli):
    def run(pairs, flags="", status=0):
        said = [{"questionId": key, "prediction": answer} for key, answer in pairs]
        Path("said.json").write_text(json.dumps(said), encoding="utf-16")
        return cli(f"score --gold {GOLD} --predictions said.json {flags}", status=status)

    return run


def test_case_counts_extra_ids_do_not_and_the_last_entry_wins(score):
    found = score([*RIGHT, ("020", "Red"), ("99", "red")])
    assert found == {"all": 66.67, "head": 50, "tail": 100, "avg": 75}


def test_ids_saved_as_numbers_get_their_zeros_back(score):
    assert score([(int(key), answer) for key, answer in RIGHT])["all"] == 100


def test_head_and_tail_from_elsewhere(score, data):
    (data / "ood_testdev_tail.json").rename("rare.json")
    assert score(RIGHT) == {"all": 100, "head": 100, "tail": None, "avg": None}
    assert score(RIGHT, "--tail rare.json")["avg"] == 100


def test_missing_predictions_are_named_and_counted(score):
    error = score([("20", "red"), RIGHT[1]], status=2)
    assert "said.json has no prediction for 2 of the 3 questions" in error
    assert "the first is 020" in error
    assert "the first is number 4" in score([*RIGHT, ("5", None)], status=2)
