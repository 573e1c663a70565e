"""Finds the methods: every public file in `debiaskit.methods` is one."""

import ast
import difflib
import inspect
import itertools
import textwrap
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from debiaskit._checks import flag
from debiaskit.harness._errors import UserError

if TYPE_CHECKING:
    from debiaskit.methods import Method

_FOLDER = Path(__file__).parents[1] / "methods"


def method_files() -> dict[str, Path]:
    paths = sorted(_FOLDER.glob("[!_.]*.py"))
    return {path.stem.replace("_", "-"): path for path in paths}


def load_method(name: str) -> "type[Method]":
    files = method_files()
    if name not in files:
        hint = "".join(f" Did you mean {n}?" for n in difflib.get_close_matches(name, files, 1))
        raise UserError(f"--method {name} is unknown.{hint} Choose from: {', '.join(files)}")

    from debiaskit.methods import Method

    module = import_module(f"debiaskit.methods.{files[name].stem}")
    classes = [cls for _, cls in inspect.getmembers(module, inspect.isclass)]
    own = [cls for cls in classes if issubclass(cls, Method) and cls.__module__ == module.__name__]
    if len(own) != 1:
        raise UserError(f"{files[name]} must define exactly one Method, but has {len(own)}")
    return own[0]


def describe_methods() -> str:
    """Help for every method, read from the source: importing them would load torch."""
    trees = {path: ast.parse(path.read_bytes()) for path in _FOLDER.glob("*.py")}
    nodes = (node for tree in trees.values() for node in tree.body)
    classes = {node.name: node for node in nodes if isinstance(node, ast.ClassDef)}
    lines = ["methods, each with its own flags (a preset may change their defaults):"]
    shown_under: dict[str, str] = {}
    for name, path in method_files().items():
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
