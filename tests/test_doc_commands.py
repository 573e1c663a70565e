"""Every command in the manual gets past its flags and settings, to where its work would start."""

import re
import shlex

import pytest
from workspace import ROOT, TASKS, about, load_task

from debiaskit import harness
from debiaskit_tools.__main__ import _COMMANDS, main

PROGRAMS = {about(name)["name"]: name for name in TASKS}


class Reached(BaseException):
    pass


def commands():
    for page in sorted([ROOT / "README.md", *ROOT.glob("[!.]*/*.md")]):
        for block in re.findall(r"```sh\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
            for line in block.splitlines():
                line = re.sub(r"^torchrun .* -m debiaskit_", "debiaskit-", line)
                words = [word for word in shlex.split(line, comments=True) if word != "..."]
                if words and words[0] in ("debiaskit", *PROGRAMS):
                    yield words


def stop(*arguments):
    raise Reached


@pytest.mark.parametrize("words", list(commands()), ids=" ".join)
def test_a_command_is_understood(words, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    program, *arguments = words
    task = load_task(PROGRAMS[program]) if program in PROGRAMS else None
    for verb, command in (task.commands if task else _COMMANDS).items():
        if verb != "sweep":  # which reads the task's flags itself
            monkeypatch.setattr(command, "run", stop)
    for work in ("_runs.train", "_reproduce.reproduce", "_results_file.update_results"):
        monkeypatch.setattr(f"debiaskit.harness.{work}", stop)
    for work in ("_train_here", "slurm.train_on_slurm"):
        monkeypatch.setattr(f"debiaskit_tools._sweep.{work}", stop)
    with pytest.raises(Reached):
        harness.main(task, arguments) if task else main(arguments)
