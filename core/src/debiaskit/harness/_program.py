"""What every program of ours does alike: its overview, its output and its exit status."""

import io
import json
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from debiaskit.harness._arguments import parse, parse_known
from debiaskit.harness._errors import RunError, UserError
from debiaskit.harness._launch import launch
from debiaskit.harness._output import Command, Output


def run_commands(
    program: str,
    summary: str,
    commands: Mapping[str, type[Command]],
    arguments: Sequence[str] | None = None,
) -> int:
    """The `main` of a program that is no task.

    A command that has a field `other_flags` gets there the words that are not its own.
    """

    def dispatch(verb: str, rest: Sequence[str]) -> tuple[Output, bool]:
        kind: Any = commands[verb]
        if hasattr(kind, "other_flags"):
            command, others = parse_known(kind, rest, f"{program} {verb}")
            command = replace(command, other_flags=tuple(others))
        else:
            command = parse(kind, rest, f"{program} {verb}")
        return command.run(), command.json

    return run_verb(program, summary, summaries(commands), dispatch, arguments)


def run_verb(
    program: str,
    summary: str,
    verbs: Mapping[str, str],
    dispatch: Callable[[str, Sequence[str]], tuple[Output, bool]],
    arguments: Sequence[str] | None,
) -> int:
    """`dispatch` gives a verb's result, and whether to print it as JSON."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # ρ and χ on a console without them
    verb, *rest = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if verb in ("-h", "--help"):
        listed = "\n".join(f"  {name:<10} {about}" for name, about in verbs.items())
        print(f"usage: {program} VERB [FLAGS]\n\n{summary}\n\n{listed}\n")
        print(f"{program} VERB --help lists a verb's flags.")
        return 0
    try:
        if verb not in verbs:
            raise UserError(f"{verb} is not a verb; choose from: {', '.join(verbs)}")
        output, as_json = dispatch(verb, rest)
    except SystemExit as stop:  # tyro has printed the help, or what is wrong
        return stop.code if isinstance(stop.code, int) else 2
    except (UserError, RunError, OSError) as error:
        print(f"{program}: error: {error}", file=sys.stderr)
        return 2 if isinstance(error, UserError) else 1
    except KeyboardInterrupt:
        print(f"{program}: interrupted; the same command continues from here", file=sys.stderr)
        return 130
    if launch().rank == 0:
        try:
            print(json.dumps(output.data) if as_json else output.text, flush=True)
        except BrokenPipeError:  # as after `| head`; Python would try to flush again at exit
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 1 if output.data.get("failed") else 0


def summaries(commands: Mapping[str, type]) -> dict[str, str]:
    return {verb: (cls.__doc__ or "").partition("\n")[0] for verb, cls in commands.items()}
