"""The manual's examples run, and its links lead somewhere."""

import re
from pathlib import Path

import pytest
import timm
import torch
from torch.nn import functional as F

from debiaskit.methods import Batch, Clock
from debiaskit_tools.__main__ import main

ROOT = Path(__file__).parents[1]
PAGES = sorted([ROOT / "README.md", *ROOT.glob("[!.]*/*.md")])


def text(page):
    return (ROOT / "docs" / page).read_text(encoding="utf-8")


def examples(page):
    return re.findall(r"```python\n(.*?)```", text(page), re.DOTALL)


def run(*blocks):
    names = {"__name__": __name__}
    exec("\n".join(blocks), names)
    return names


@pytest.fixture(scope="module")
def plain_accuracy():
    data, loop = examples("ggd.md")
    return run(data, loop.replace("strength=strength", "strength=0"))["accuracy"]


def test_five_lines_of_ggd_beat_plain_training(plain_accuracy):
    assert run(*examples("ggd.md"))["accuracy"] > plain_accuracy + 0.1


def test_both_stages_of_chi2_beat_plain_training(plain_accuracy):
    assert run(examples("ggd.md")[0], *examples("chi2.md"))["accuracy"] > plain_accuracy + 0.1


def test_the_new_method_gives_the_focal_loss():
    class Trainer:
        def fit(self, objective):
            batch = Batch(torch.zeros(1, 2), torch.tensor([0]), torch.tensor([0]))
            self.loss = objective(batch, Clock(0, 1, 1)).loss

    run(*examples("methods.md"))["Focal"]().train(torch.nn.Identity(), trainer := Trainer())
    assert trainer.loss == 0.25 * F.cross_entropy(torch.zeros(1, 2), torch.tensor([0]))


def test_the_tutorial_on_images(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    torch.save(timm.create_model("test_resnet").state_dict(), "test_resnet.pt")
    tiny = "--backbone test_resnet.pt --size 32 --data data"
    smaller = {"example": "--images 60", "audit": tiny, "fit": tiny, "predict": ""}
    for verb, rest in re.findall(r"^debiaskit (\w+) (.*)", text("own-images.md"), re.MULTILINE):
        assert main([verb, *rest.split(), *smaller[verb].split()]) == 0
    first = Path("said.csv").read_text("utf-8").splitlines()[1].split(",")
    assert run(*examples("own-images.md"))["label"] == first[1]


def anchors(page):
    """As GitHub makes them of the headings."""
    prose = re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links(page):
    links = re.findall(r"\]\((?!https?:)([^)]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not leads_somewhere(page, link)] == []
