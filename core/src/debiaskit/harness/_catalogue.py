"""Finds the methods: each public file in `debiaskit.methods`, or in a task's `_methods`, is one."""

import ast
import difflib
import inspect
import itertools
import textwrap
from collections.abc import Iterator
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from debiaskit._checks import flag
from debiaskit.harness._errors import UserError
from debiaskit.harness._task import Task

if TYPE_CHECKING:
    from debiaskit.methods import Method

_FOLDER = Path(__file__).parents[1] / "methods"


def method_files(task: Task | None = None) -> dict[str, Path]:
    """Core's methods; for a task, those of them that suit it, and then its own."""
    files = _files_in(_FOLDER)
    if task is None:
        return files
    if task.core_methods is not None:
        files = {name: files[name] for name in task.core_methods}
    package = find_spec(task.package)
    for folder in (package and package.submodule_search_locations) or ():
        files |= _files_in(Path(folder, "_methods"))
    return files


def _files_in(folder: Path) -> dict[str, Path]:
    return {path.stem.replace("_", "-"): path for path in sorted(folder.glob("[!_.]*.py"))}


def load_method(name: str, task: Task | None = None) -> "type[Method]":
    files = method_files(task)
    if name not in files:
        if task and name in method_files():
            raise UserError(
                f"--method {name} does not suit {task.name}. Choose from: {', '.join(files)}"
            )
        hint = "".join(f" Did you mean {n}?" for n in difflib.get_close_matches(name, files, 1))
        raise UserError(f"--method {name} is unknown.{hint} Choose from: {', '.join(files)}")

    from debiaskit.methods import Method

    of_task = task and files[name].parent != _FOLDER and f"{task.package}._methods"
    module = import_module(f"{of_task or 'debiaskit.methods'}.{files[name].stem}")
    classes = [cls for _, cls in inspect.getmembers(module, inspect.isclass)]
    own = [cls for cls in classes if issubclass(cls, Method) and cls.__module__ == module.__name__]
    if len(own) != 1:
        raise UserError(f"{files[name]} must define exactly one Method, but has {len(own)}")
    return own[0]


def describe_methods(task: Task) -> str:
    """Help for every method, read from the source: importing them would load torch."""
    files = method_files(task)
    paths = dict.fromkeys([*_FOLDER.glob("*.py"), *files.values()])
    trees = {path: ast.parse(path.read_bytes()) for path in paths}
    nodes = (node for tree in trees.values() for node in tree.body)
    classes = {node.name: node for node in nodes if isinstance(node, ast.ClassDef)}
    lines = ["methods, each with its own flags (a preset may change their defaults):"]
    shown_under: dict[str, str] = {}
    for name, path in files.items():
        summary = (ast.get_docstring(trees[path]) or "").partition("\n")[0]
        lines.append(f"  {name:<17} {summary}")
        for node in trees[path].body:
            for owner in _lineage(node, classes):
                if not (flags := list(_flags(owner))):
                    continue
                first = shown_under.setdefault(owner.name, name)
                names = ", ".join(line.split()[0] for line in flags)
                lines += map(_indent, flags if first == name else [f"as {first}: {names}"])
    return "\n".join(lines)


def _lineage(node: ast.stmt, classes: dict[str, ast.ClassDef]) -> list[ast.ClassDef]:
    """A Method's class and its ancestors; nothing for any other statement."""
    if not isinstance(node, ast.ClassDef):
        return []
    if node.name == "Method":
        return [node]
    bases = [classes[name] for name in map(ast.unparse, node.bases) if name in classes]
    ancestors = [ancestor for base in bases for ancestor in _lineage(base, classes)]
    return [*ancestors, node] if ancestors else []


def _flags(owner: ast.ClassDef) -> Iterator[str]:
    for field, doc in itertools.pairwise(owner.body):
        match field, doc:
            case ast.AnnAssign(ast.Name(name), kind, ast.expr() as default), ast.Expr(text):
                choices = [str(n.value) for n in ast.walk(kind) if isinstance(n, ast.Constant)]
                values = f" {{{','.join(choices)}}}" if len(choices) > 1 else ""
                words = " ".join(ast.literal_eval(text).split())
                yield f"{flag(name)}{values}  {words} (default: {ast.unparse(default)})"


def _indent(line: str) -> str:
    return textwrap.fill(
        line, 100, initial_indent=" " * 6, subsequent_indent=" " * 10, break_on_hyphens=False
    )
