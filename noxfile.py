"""Every job in one line: `nox -l` lists them. Each installs what it needs."""

import hashlib
import os
import subprocess
import sys
import venv
from collections.abc import Sequence
from pathlib import Path

import nox

nox.needs_version = ">=2025.2"
nox.options.sessions = ["lint", "types", "tests"]
# PyTorch takes gigabytes, so all the sessions share one environment instead of having one each.
nox.options.default_venv_backend = "none"

ROOT = Path(__file__).parent
ENVIRONMENT = ROOT / ".nox" / "shared"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
PROJECTS = {
    path.parent.name: nox.project.load_toml(path)["project"]
    for path in sorted(ROOT.glob("[!.]*/pyproject.toml"))
}
TASKS = [
    name for name, about in PROJECTS.items() if "debiaskit.tasks" in about.get("entry-points", {})
]


def install(session: nox.Session, projects: Sequence[str] = (), group: str | None = None) -> None:
    """Put these folders and a dependency group in the environment, unless they already are."""
    if not PYTHON.exists():
        try:
            venv.create(ENVIRONMENT, clear=True, symlinks=os.name != "nt", with_pip=True)
        except (subprocess.CalledProcessError, SystemExit):
            PYTHON.unlink(missing_ok=True)
            session.error(f"{sys.executable} cannot make an environment; install its venv module")
    # Apart, because pip rebuilds every editable folder that a request names.
    if projects:
        folders = [word for name in projects for word in ("--editable", f"./{name}")]
        pip_install_once(session, folders, [PROJECTS[name] for name in projects])
    if group:
        workspace = nox.project.load_toml(ROOT / "pyproject.toml")
        pip_install_once(session, nox.project.dependency_groups(workspace, group))


def install_all(session: nox.Session, group: str) -> None:
    """Every project, with every extra."""
    install(session, list(PROJECTS), group)
    extras = (about.get("optional-dependencies", {}).values() for about in PROJECTS.values())
    lines = {line for each in extras for extra in each for line in extra}
    pip_install_once(session, sorted(line for line in lines if not line.startswith("debiaskit")))


def pip_install_once(session: nox.Session, wanted: Sequence[str], metadata: object = None) -> None:
    """Run pip, unless it already has with these words, this metadata and the same pins."""
    pins = Path(os.environ.get("DEBIASKIT_CONSTRAINTS") or ROOT / "constraints.txt")
    words = ["--disable-pip-version-check", *wanted, "--constraint", str(pins)]
    request = repr([words, metadata, pins.read_bytes(), ROOT])
    receipt = ENVIRONMENT / f"installed-{hashlib.sha256(request.encode()).hexdigest()[:16]}"
    if not receipt.exists():
        session.run_install(PYTHON, "-m", "pip", "install", *words)
        receipt.touch()


def run_verb(session: nox.Session, task: str, *words: str) -> None:
    # nox moves to the root; paths among the arguments mean what they did where they were typed.
    with session.chdir(session.invoked_from):
        session.run(PYTHON, "-m", f"debiaskit_{task}", *words, stderr=None)


def add_task_session(task: str) -> None:
    def reproduce(session: nox.Session) -> None:
        install(session, ["core", task])
        run_verb(session, task, "reproduce", *session.posargs)

    reproduce.__doc__ = f"{PROJECTS[task]['description']}. Arguments after -- go to reproduce."
    nox.session(name=task)(reproduce)


for name in TASKS:
    add_task_session(name)


@nox.session
def demo(session: nox.Session) -> None:
    """Watch plain training fail on coloured digits, and GGD and halfway fix it."""
    install(session, ["core", "bmnist"])
    run_verb(session, "bmnist", "reproduce", "--table", "demo", "--out", "runs/demo")
    (run,) = Path(session.invoked_from, "runs/demo").glob("*_halfway*_seed0")
    run_verb(session, "bmnist", "figures", str(run), "--only", "found-digits")


@nox.session
def docs(session: nox.Session) -> None:
    """Build the manual as a site, in site/. With `-- --write`, first refresh its tables."""
    install(session, list(PROJECTS), "docs")
    session.run(PYTHON, "scripts/pages.py", *session.posargs)
    session.run(PYTHON, "-m", "mkdocs", "build", "--strict")


@nox.session
def tests(session: nox.Session) -> None:
    """Run every test suite. Arguments after -- go to pytest."""
    install_all(session, "tests")
    workers = ["--numprocesses=auto", "--maxprocesses=8", "--dist=worksteal"]
    session.run(PYTHON, "-m", "pytest", *workers, *session.posargs, env={"OMP_NUM_THREADS": "1"})


@nox.session
def lint(session: nox.Session) -> None:
    """Check the style of all code with ruff."""
    install(session, group="lint")
    session.run(PYTHON, "-m", "ruff", "check")
    session.run(PYTHON, "-m", "ruff", "format", "--check")


@nox.session
def types(session: nox.Session) -> None:
    """Check the source's types with mypy."""
    install_all(session, "types")
    sources = [*ROOT.glob("scripts"), *(ROOT / name / "src" for name in PROJECTS)]
    session.run(PYTHON, "-m", "mypy", "noxfile.py", *sources)


@nox.session
def bench(session: nox.Session) -> None:
    """Time each task's tuned path against plain PyTorch. Arguments after -- go to bench."""
    install(session, ["core", *TASKS])
    for task in TASKS:
        run_verb(session, task, "bench", *session.posargs)


def run_script(session: nox.Session, name: str) -> None:
    install(session, list(PROJECTS), "scripts")
    session.run(PYTHON, f"scripts/{name}.py", *session.posargs)


@nox.session
def standalone(session: nox.Session) -> None:
    """Install and run each project alone, and each extra. Name folders after --."""
    install_all(session, "scripts")  # the script borrows the extras' packages from here
    run_script(session, "standalone")


@nox.session
def template(session: nox.Session) -> None:
    """Check that a task from `debiaskit new` shows GGD's gain, and passes lint, types and tests."""
    run_script(session, "template")


@nox.session
def kills(session: nox.Session) -> None:
    """Kill 50 runs at random moments, and compare what they resume to with unbroken runs."""
    run_script(session, "kills")
