import pytest
import torch

from debiaskit.harness.regions import RegionBatch
from debiaskit_vqa._models import MODELS, AnswerBranch, Inputs, Sizes

SMALL = Sizes(words=5, word_width=4, region_width=6, width=8, answers=7, types=2)
each_model = pytest.mark.parametrize("name", MODELS)


def count(module):
    return sum(p.numel() for name, p in module.named_parameters() if "embedding" not in name)


def inputs(regions):
    tokens = torch.randint(6, (3, 14), generator=torch.Generator().manual_seed(0))
    return Inputs(tokens, regions, torch.zeros(3))


@pytest.mark.parametrize(
    ("name", "wanted"), [("updn", 18_880_577), ("ban", 34_628_682), ("smrl", 21_361_823)]
)
def test_the_sizes_of_the_authors_models(name, wanted):
    assert count(MODELS[name](Sizes(5, 300, 2048, 1024, 3129, 65), rewritten=False)) == wanted


def test_the_size_of_their_branch():
    branch = AnswerBranch(1024, 1024, 3129)
    assert (count(branch.layers), count(branch.fc)) == (5_306_425, 9_793_770)


@each_model
def test_rewrites_and_shared_images_change_no_output_or_gradient(name):
    torch.manual_seed(0)
    plain, rewritten = (MODELS[name](SMALL, flag).eval() for flag in (False, True))
    rewritten.load_state_dict(plain.state_dict())
    features, image_of = torch.rand(2, 4, 6), torch.tensor([1, 0, 1])
    theirs = plain(inputs(RegionBatch(features[image_of])))
    ours = rewritten(inputs(RegionBatch(features, None, image_of)))
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(
        torch.autograd.grad(ours.square().sum(), list(rewritten.parameters())),
        torch.autograd.grad(theirs.square().sum(), list(plain.parameters())),
        atol=1e-4,
        rtol=1e-3,
    )


@each_model
def test_padding_and_the_order_of_regions_do_not_matter(name):
    torch.manual_seed(0)
    model, features = MODELS[name](SMALL, rewritten=True).eval(), torch.rand(3, 2, 6)
    padded = torch.cat([features.flip(1), torch.zeros(3, 2, 6)], dim=1)
    wanted = model.parts(inputs(RegionBatch(features)))
    found = model.parts(inputs(RegionBatch(padded, padded.sum(2) > 0)))
    found["attention"] = found["attention"][:, [1, 0]]
    torch.testing.assert_close(found, wanted)
    torch.testing.assert_close(wanted["attention"].sum(1), torch.ones(3))


def test_bans_maps_follow_the_formula():
    torch.manual_seed(0)
    model, words, regions = (
        MODELS["ban"](SMALL, False).eval(),
        torch.rand(3, 5, 8),
        torch.rand(3, 4, 6),
    )
    keys = model.word_key(words), model.region_key(regions)
    scores = torch.einsum("gk,btk,bik->bgti", model.direction[:, 0], *keys).exp()
    wanted = scores / scores.sum((2, 3), keepdim=True)
    torch.testing.assert_close(model._maps(words, regions, None), wanted)
