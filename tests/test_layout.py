"""The rules between the projects: imports run one way, and each declares what it imports."""

import ast
import graphlib
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from extras import JOBS
from workspace import load_task

from debiaskit import harness

ROOT = Path(__file__).parents[1]
PROJECTS = sorted(path.parent for path in ROOT.glob("[!.]*/pyproject.toml"))
each_project = pytest.mark.parametrize("project", PROJECTS, ids=lambda path: path.name)


def about(project):
    return tomllib.loads((project / "pyproject.toml").read_text(encoding="utf-8"))["project"]


def imports(paths):
    """Dotted names: `from a.b import c` gives a.b.c."""
    for path in paths:
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from (f"{node.module}.{alias.name}" for alias in node.names)


def packages(paths):
    return {name.partition(".")[0] for name in imports(paths)} - sys.stdlib_module_names


def own_package(project):
    return about(project)["name"].replace("-", "_")


@each_project
def test_no_project_imports_another_but_core(project):
    others = set(map(own_package, PROJECTS)) - {"debiaskit", own_package(project)}
    assert not packages(project.rglob("*.py")) & others


@pytest.mark.parametrize(
    "project", [p for p in PROJECTS if p.name != "core"], ids=lambda path: path.name
)
def test_tasks_use_only_the_public_names_of_core(project):
    names = imports(project.glob("src/**/*.py"))
    assert not [name for name in names if name.startswith("debiaskit.") and "._" in name]


@pytest.mark.slow
@each_project
def test_a_project_declares_exactly_what_it_imports(project):
    extras = about(project).get("optional-dependencies", {}).values()
    requirements = [*about(project)["dependencies"], *(line for extra in extras for line in extra)]
    declared = {re.match(r"[\w-]+", line)[0].lower() for line in requirements}
    providers = packages_distributions()
    imported = packages(project.glob("src/**/*.py")) - {own_package(project)}
    used = {providers.get(name, [name])[0].lower().replace("_", "-") for name in imported}
    assert used == declared - {about(project)["name"]}  # one extra may need another


@each_project
def test_no_import_runs_in_a_circle(project):
    """Imports inside functions and under TYPE_CHECKING count too."""
    source = project / "src"
    paths = {
        ".".join(path.relative_to(source).with_suffix("").parts).removesuffix(".__init__"): path
        for path in source.rglob("*.py")
    }
    graph = {
        module: {name if name in paths else name.rpartition(".")[0] for name in imports([path])}
        for module, path in paths.items()
    }
    graphlib.TopologicalSorter(
        {module: used - {module} for module, used in graph.items()}
    ).prepare()


def test_core_knows_no_task():
    words = re.compile(r"vqa|gqa|squad|mnist|cifar|celeba|question", re.IGNORECASE)
    for path in (ROOT / "core/src").rglob("*.py"):
        tree = ast.parse(path.read_bytes())
        prose = {id(node.value) for node in ast.walk(tree) if isinstance(node, ast.Expr)}
        constants = (
            n for n in ast.walk(tree) if isinstance(n, ast.Constant) and id(n) not in prose
        )
        assert not [n.value for n in constants if words.search(str(n.value))], path


def test_the_methods_need_torch_alone():
    source = ROOT / "core/src/debiaskit"
    above = {source / "harness", source / "integrations"}
    paths = [path for path in source.rglob("*.py") if not above.intersection(path.parents)]
    assert packages(paths) == {"debiaskit", "torch"}
    assert not [name for name in imports(paths) if name.startswith("debiaskit.harness")]


@pytest.mark.slow
@pytest.mark.parametrize("page", sorted(ROOT.glob("*/RESULTS.md")), ids=lambda p: p.parent.name)
def test_results_pages_agree_with_the_result_files(page):
    assert harness.main(load_task(page.parent.name), ["results", str(page.parent), "--check"]) == 0


def test_standalone_has_a_job_for_every_extra():
    named = (about(project).get("optional-dependencies", {}) for project in PROJECTS)
    assert {extra for each in named for extra in each} == set(JOBS)
