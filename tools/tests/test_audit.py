import csv
import shlex
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from debiaskit_tools._audit.predictors import guessing_accuracy


def read_csv(path):
    return list(csv.DictReader(Path(path).read_text("utf-8-sig").splitlines()))


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(Path(path).read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags |= {tag, *(name for name, _ in attributes)}
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_it_finds_the_shortcut_without_being_told(cli, tiny, biased):
    found = cli(f"audit {biased} {tiny} --out audit")
    ward, weekday = found["columns"]
    assert (ward["column"], ward["accuracy"]) == ("ward", pytest.approx(95, abs=1))
    assert weekday["strength"] < 0.1
    against = {r["path"] for r in read_csv(biased) if (r["label"] == "ill") != (r["ward"] == "A")}
    least_typical = [row["path"] for row in read_csv("audit/scores.csv")[:50]]
    assert len(against.intersection(least_typical)) >= 40  # by chance, 9
    assert found["duplicates"] == 0


def test_duplicates_are_found_and_users_text_stays_text(cli, tiny, paint):
    hostile, lines = "<script>x</script>", ["path;label;<b onclick=x>;split"]
    for n in range(24):
        paint(Path(f"@{n}.png"), n % 2, seed=n)
        split = ("train", "train", "val", "test")[n // 6]
        lines.append(f"@{n}.png;{(hostile, '=cmd()')[n % 2]};{n % 3};{split}")
    with Image.open("@1.png") as image:
        image.resize((64, 64)).save("copy.jpg", quality=98, subsampling=0)
    Path("my table.csv").write_text("\n".join([*lines, "copy.jpg;=cmd();0;test"]))

    found = cli(f"audit {tiny} --out audit", "my table.csv", "--group", "<b onclick=x>")
    rows, page = read_csv("audit/scores.csv"), Page("audit/report.html")
    assert [(r["path"], r["duplicate_of"]) for r in rows if r["duplicate_of"]] == [
        ("copy.jpg", "'@1.png")
    ]
    assert {row["label"] for row in rows} == {hostile, "'=cmd()"}
    assert hostile in page.text
    assert not page.tags & {"script", "b", "onclick"}
    assert {link.partition(":")[0] for link in page.links} == {"data"}
    assert cli("", *shlex.split(found["command"])[1:])["bias_columns"] == ["<b onclick=x>"]


def test_guessing_from_a_column():
    labels = np.arange(1000) % 4
    assert guessing_accuracy(labels, labels) == 100
    assert guessing_accuracy(np.arange(1000), labels) == 25  # unique ids
    assert guessing_accuracy(labels // 2, labels) == pytest.approx(50, abs=8)
