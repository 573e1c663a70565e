import json
from dataclasses import replace
from pathlib import Path

import pytest

from debiaskit.harness import Claim, Column, Table, main, method_rows
from debiaskit.harness._results.tables import Line, table_cells
from debiaskit.harness._results.verdicts import decide
from debiaskit.harness._task.settings import resolve

ERM_0, ERM_1 = (f"runs/toy/quick/0.95_erm_seed{seed}" for seed in (0, 1))


@pytest.mark.slow
def test_reproduce_trains_what_is_missing_and_shows_it_beside_the_paper(cli):
    alone = cli("train --json").json()
    first = cli("reproduce")
    assert "1 of 2 runs to train" in first.err
    (line,) = (line for line in first.out.splitlines() if line.startswith("ERM"))
    assert line.split()[:4] == ["ERM", "none", f"{alone['metrics']['unbiased']:.2f}", "12.34"]
    again = cli("reproduce --json")
    assert "0 of 2 runs to train" in again.err
    assert [row["results"][0]["method"] for row in again.json()["rows"]] == ["erm", "ggd-gs"]


@pytest.mark.slow
def test_reproduce_passes_flags_on_and_reports_each_run_that_fails(cli):
    outcome = cli("reproduce --method erm --seeds 3 4 --lr 1e38 --jobs 2")
    assert outcome.status == 1
    assert "2 of 2 runs failed" in outcome.err
    assert "seed4: the loss became" in outcome.err


@pytest.mark.slow
def test_runs_that_share_a_process_end_as_they_do_alone(cli):
    assert cli("reproduce --seeds 0 1 --jobs 1 --threads 1").status == 0
    assert cli("train --method ggd-gs --seed 1 --threads 1 --out alone").status == 0
    folders = "alone", "runs/toy/quick/0.95_ggd-gs_shortcut_seed1"
    assert len({Path(folder, "model.safetensors").read_bytes() for folder in folders}) == 1


@pytest.fixture
def page(cli):
    """RESULTS.md of two ERM runs that scored 40 and 50."""
    for seed, folder in enumerate((ERM_0, ERM_1)):
        result = cli(f"train --seed {seed} --json").json() | {
            "metrics": {"unbiased": 40 + 10 * seed}
        }
        Path(folder, "result.json").write_text(json.dumps(result))
    assert cli(f"results . --add {ERM_0} {ERM_1}").status == 0
    return Path("RESULTS.md")


def test_the_results_page_averages_seeds_and_says_what_was_not_run(page):
    shown, folded = (
        part.strip().splitlines() for part in page.read_text("utf-8").split("<details")
    )
    erm, ggd = shown[-1], folded[-3]
    assert erm.startswith("| ERM | none | 45.00 ± 7.07 | 12.34 |")
    assert ggd.startswith("| GGD-GS | bias type | not run | 12.34 |")
    assert ggd.endswith("`train --preset paper --method ggd-gs` |")


def test_a_published_figure_is_named_where_we_have_none_beside_it(page):
    from debiaskit_toy import TASK

    table = TASK.tables["main"]
    table = replace(
        table,
        columns=[*table.columns, Column("aligned", "metrics.aligned")],
        published=lambda row, settings: {"unbiased": "12.34", "aligned": "56.78"},
    )
    assert main(replace(TASK, tables={"main": table}), ["results", "."]) == 0
    assert "| unbiased | paper | paper: aligned | command |" in page.read_text("utf-8")


def test_a_verdict_counts_the_seeds_of_both_sides(cli, page):
    from debiaskit_toy import TASK

    cli("train --method ggd-gs --out ggd")
    claim = Claim("GGD beats ERM", "main", {"method": "ggd-gs"}, {"method": "erm"})
    assert main(replace(TASK, claims=[claim]), ["results", ".", "--add", "ggd"]) == 0
    assert "n = 1 and 2 |" in page.read_text("utf-8")


def runs_that_scored(cli, flags, scores):
    folders = []
    for method, score in scores.items():
        folders.append(folder := f"{method}-{score}")
        result = cli(f"train {flags} --method {method} --out {folder} --json").json()
        result["metrics"] = {"unbiased": score}
        Path(folder, "result.json").write_text(json.dumps(result))
    return folders


def page_with_a_stand_in(folders, epochs):
    from debiaskit_toy import TASK

    rows = method_rows(["erm", "ggd-gs"], epochs=epochs)
    other = Table(title="Other", rows=rows, columns=TASK.tables["main"].columns)
    claim = Claim("GGD beats ERM", "main", {"method": "ggd-gs"}, {"method": "erm"}, "other")
    task = replace(TASK, tables={**TASK.tables, "other": other}, claims=[claim])
    assert main(task, ["results", ".", "--add", *folders]) == 0
    return Path("RESULTS.md").read_text("utf-8")


@pytest.mark.parametrize(
    ("scores", "verdict"),
    [
        ({"erm": 7, "ggd-gs": 90}, "same order at smaller scale"),
        ({"erm": 6, "ggd-gs": 90}, "not tested"),  # under half of the paper's 12.34
    ],
)
def test_a_stand_in_with_the_paper_preset_is_still_a_smaller_scale(cli, scores, verdict):
    folders = runs_that_scored(cli, "--preset paper --epochs 1", scores)
    assert f"table `other` | **{verdict}** |" in page_with_a_stand_in(folders, epochs=1)


@pytest.mark.parametrize(("epochs", "judged"), [(1, "90.0 against 40.0"), (5, "50.0 against 60.0")])
def test_of_two_pairs_at_one_preset_the_longer_is_judged(cli, epochs, judged):
    own = runs_that_scored(cli, "", {"erm": 40, "ggd-gs": 90})
    other = runs_that_scored(cli, f"--epochs {epochs}", {"erm": 60, "ggd-gs": 50})
    assert judged in page_with_a_stand_in(own + other, epochs)


@pytest.mark.parametrize(
    ("ours", "paper", "verdict"),
    [
        ([60, 62, 64], 66.9, "reproduced"),  # the margin is 4.303 · 2/√3 = 4.97
        ([60, 62, 64], 67.0, "not reproduced"),
        ([49], 40, "not reproduced"),
        ([52], None, "same order at smaller scale"),
        ([50.5], None, "not reproduced"),
    ],
)
def test_the_rule_for_verdicts(ours, paper, verdict):
    assert decide(ours, [50], paper) == verdict


def test_the_check_fails_once_the_page_is_edited(cli, page):
    assert cli("results . --check").status == 0
    page.write_bytes(page.read_bytes().replace(b"45.00", b"95.00"))
    outcome = cli("results . --check")
    assert outcome.status == 1
    assert "disagrees with the result files" in outcome.err


def test_a_run_with_other_settings_cannot_pass_for_a_row(cli):
    cli("train --epochs 3 --out longer")
    assert cli("results . --add longer").status == 2
    assert not Path("results").exists()


def test_the_oracle_stands_only_beside_the_metric_that_it_is_of(cli):
    from debiaskit_toy import TASK

    table = TASK.tables["main"]
    lines = [Line(table.rows[0], resolve(TASK, {}), [cli("train --json").json()])]
    assert "oracle" in table_cells(TASK, table, lines)[0]
    other = replace(table, columns=[Column("aligned", "metrics.aligned")])
    assert "oracle" not in table_cells(TASK, other, lines)[0]
