import json
import shutil
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

from debiaskit import harness
from debiaskit.harness.training import Runtime, Session
from debiaskit.methods import Clock
from debiaskit.methods.ggd_cr import CurriculumRegularisation
from debiaskit.methods.ggd_gs import GradientSupervision
from debiaskit_adv_squad._config import Config
from debiaskit_adv_squad._experiment import SquadExperiment
from debiaskit_adv_squad._figures import inside_answer
from debiaskit_adv_squad._task import TASK

TINY = "train --preset smoke --device cpu"
ADD_SENT = "data/adversarial_squad/sample1k-HCVerifyAll.json"


@pytest.mark.parametrize("bias", ["se", "overlap"])
@pytest.mark.parametrize(
    ("method", "strength"),
    [
        (GradientSupervision(), 1),
        (CurriculumRegularisation(schedule="constant", strength=0.5), 0.5),
    ],
)
def test_the_loss_is_the_authors(data, monkeypatch, bias, method, strength):
    experiment = SquadExperiment(Config(width=4, bias=bias), Runtime.choose("cpu", "fp32"))
    objectives = []
    monkeypatch.setattr(Session, "fit", lambda self, objective: objectives.append(objective))
    model = Session(experiment, method, Path()).run()
    batch, (objective,) = experiment.batch(torch.arange(5), False), objectives
    (biased,) = objective.ensemble.bias_models

    def at_gold(network):
        return network(batch.inputs).softmax(2).gather(2, batch.targets[..., None])[..., 0]

    beta = at_gold(biased) if bias == "se" else biased.probs[:5]
    expected = -((1 - strength * beta) * at_gold(model).log()).sum(1).mean()
    expected += -beta.log().sum(1).mean() if bias == "se" else 0
    torch.testing.assert_close(objective(batch, Clock(0, 1, 1)).loss, expected)


@pytest.mark.parametrize(
    "flags",
    [
        "--method ggd-cr --bias se --dropout 0.2 --optimizer adadelta --lr 0.5 --no-word-features",
        "--method ggd-gs --bias overlap --dataset extra-by-article",
        "--char-cnn --plain --no-sort-by-length --average 0",
        "--validation 1",
    ],
)
def test_the_saved_model_scores_as_the_trained_one_did(cli, flags):
    trained = cli(f"{TINY} {flags} --out run")
    assert cli("evaluate run --device cpu")["metrics"] == trained["metrics"]


def test_it_learns_and_its_predictions_file_scores_as_its_result(cli):
    metrics = cli(f"{TINY} --epoch-steps 30 --lr 0.02 --out run")["metrics"]
    assert metrics["f1"] > 90
    assert cli("predict run --device cpu --out said.json")["questions"] == 16 + 24
    scored = cli(f"score --gold {ADD_SENT} --predictions said.json")
    assert scored["f1"] == metrics["addsent_f1"]
    assert scored["adversarial_f1"] == metrics["adversarial_f1"]
    assert "no results file" in cli(f"predict run --out {ADD_SENT}", status=2)


def test_a_run_answers_without_its_data_and_keeps_its_vectors_frozen(cli, data):
    (data / "glove").mkdir()
    (data / "glove/glove.mine.3d.txt").write_text("the 1 2 3\nin 4 5 6\n")
    cli(f"{TINY} --glove mine.3d --out run")
    vectors = load_file("run/model.safetensors")["embedding.words.weight"]
    assert vectors.tolist() == [[0, 0, 0], [1, 2, 3], [4, 5, 6]]
    shutil.rmtree(data)
    for question, passage in [("", "東京"), ("Où?", "The mill stands in Lyon. " * 2000)]:
        said = cli("predict run --question", question, "--passage", passage)["answer"]
        assert said
        assert said in passage
    assert "--passage is empty" in cli("predict run --question Who --passage", " ", status=2)


def test_predict_takes_questions_without_answers_and_warns_of_squad_2(cli):
    cli(f"{TINY} --out run")
    asked = [{"id": 7, "question": "Who?", "is_impossible": True}]
    content = {"data": [{"paragraphs": [{"context": "Nobody", "qas": asked}]}]}
    Path("own.json").write_text(json.dumps(content))
    cli("predict run --questions own.json --out said.json")
    assert "SQuAD 2.0" in cli.err
    assert json.loads(Path("said.json").read_text()) == {"7": "Nobody"}


def test_a_leaking_row_is_marked(cli, capsys):

    cli(f"{TINY} --dataset extra")
    line = "reproduce --preset smoke --device cpu --table ggd-3 --method erm --dataset extra"
    assert harness.main(TASK, line.split()) == 0
    assert "extra, not the official data, leaking" in capsys.readouterr().out


def test_compare_and_figures(cli):
    flags = {"a": "", "b": "--method ggd-cr --seed 1", "c": "--dataset extra-by-article"}
    a, b, c = (cli(f"{TINY} {more} --out {run}")["metrics"] for run, more in flags.items())
    _, other, itself = cli("compare a b a --device cpu")["runs"]
    for name in ("addsent_f1", "adversarial_f1"):
        assert other[name]["gain"] == pytest.approx(b[name] - a[name])
        assert other[name]["interval"][0] <= other[name]["gain"] <= other[name]["interval"][1]
        assert itself[name]["interval"] == [0, 0]
    held_out = [run["addsent_f1"]["score"] for run in cli("compare a c --device cpu")["runs"]]
    assert held_out == pytest.approx([a["held_out_addsent_f1"], c["addsent_f1"]])
    assert Path(*cli("figures b a")["figures"]).read_bytes().startswith(b"\x89PNG")
    assert "--id nope is not" in cli("figures a --id nope", status=2)


def test_the_shade_of_a_word_by_hand():
    logits = torch.tensor([[0.5, 0.5, 0], [0, 0.5, 0.5]]).log()
    # Of two tokens at most, the spans 0-1, 1-1 and 1-2 are equally likely.
    assert inside_answer(logits, 2).tolist() == pytest.approx([1 / 3, 1, 1 / 3])


def test_bench_gives_the_ratio_of_its_times(cli):
    timed = cli("bench --width 4 --batch-size 8 --rounds 2")
    assert timed["speedup"] == timed["seconds"]["plain"] / timed["seconds"]["tuned"]


@pytest.mark.cuda
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@pytest.mark.parametrize("bias", ["se", "overlap"])
def test_on_cuda(cli, bias):
    trained = cli(f"train --preset smoke --device cuda --method ggd-cr --bias {bias} --char-cnn")
    assert trained["environment"]["device"] == "cuda"
