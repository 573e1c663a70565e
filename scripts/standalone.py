"""Proves that core and one more folder are enough.

Each project is installed outside the checkout, from wheels and from a git URL of the last commit,
with no index, in an environment that has only what it declares. Then it is run. Each of its
extras is tried in the same way, alone, from the wheel.
"""

import argparse
import os
import subprocess
import sys
import sysconfig
import tempfile
import venv
import zipfile
from collections.abc import Iterable
from importlib.metadata import Distribution, distribution
from pathlib import Path

from extras import TINY_IMAGE_FLAGS, save_tiny_backbone
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from workspace import PROJECTS, ROOT, TASKS, about, write_tiny_data

_OURS = {about(folder)["name"] for folder in PROJECTS}
_PIP = (sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check")
_OF_CORE = "import debiaskit, torch; debiaskit.ggd_loss(*[torch.eye(2)] * 3)"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", default=PROJECTS, help="by default, all")
    parser.add_argument("--smoke", action="store_true", help="also for bmnist, not its main job")
    parser.add_argument("--wheels-only", action="store_true", help="skip the git URL")
    parser.add_argument("--no-extras", action="store_true", help="skip the extras")
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        run(scratch, *_PIP, "download", "--dest", "backend", "hatchling")
        wheels = {folder: build(folder, scratch) for folder in {"core", *asked.folders}}
        for folder in asked.folders:
            both = dict.fromkeys(["core", folder])
            sources = {"wheels": [str(wheels[each]) for each in both]}
            if not asked.wheels_only:
                sources["git"] = [f"git+{ROOT.as_uri()}#subdirectory={each}" for each in both]
            for kind, wanted in sources.items():
                place = scratch / f"{folder}-{kind}"
                programs = install(wanted, about(folder)["dependencies"], place)
                use(folder, programs, place, main_job=kind == "wheels" and not asked.smoke)
                print(f"{folder} works from {kind}", flush=True)
            for extra in () if asked.no_extras else about(folder).get("optional-dependencies", ()):
                try_extra(folder, extra, sources["wheels"], scratch / f"{folder}-{extra}")
                print(f"{folder}[{extra}] works", flush=True)


def try_extra(folder: str, extra: str, wheels: list[str], place: Path) -> None:
    """The last of `wheels` is the folder's."""
    project = about(folder)
    needs = [*project["dependencies"], *project["optional-dependencies"][extra]]
    programs = install([*wheels[:-1], f"{wheels[-1]}[{extra}]"], needs, place)
    run(place, programs / "python", ROOT / "scripts/extras.py", extra)


def build(folder: str, scratch: Path) -> Path:
    """The wheel, which must carry every file of the package: data, figures and py.typed."""
    offline = "--no-index", "--find-links", "backend"
    run(scratch, *_PIP, "wheel", "--no-deps", *offline, "--wheel-dir", folder, ROOT / folder)
    (wheel,), source = (scratch / folder).glob("*.whl"), ROOT / folder / "src"
    files = (p for p in source.rglob("[!.]*") if p.is_file() and "__pycache__" not in p.parts)
    wanted = {path.relative_to(source).as_posix() for path in files}
    wanted.add(about(folder)["name"].replace("-", "_") + "/py.typed")
    with zipfile.ZipFile(wheel) as archive:
        if missing := wanted - set(archive.namelist()):
            sys.exit(f"{wheel.name} lacks {', '.join(sorted(missing))}")
    return wheel


def install(wanted: list[str], needs: list[str], place: Path) -> Path:
    """Its programs' folder. Others' packages are links to this environment's: torch is large."""
    venv.create(place, symlinks=True)
    paths = sysconfig.get_paths("venv", {"base": place, "platbase": place})
    for needed in closure(needs):
        for top in {file.parts[0] for file in needed.files or ()} - {"..", "__pycache__"}:
            if not (link := Path(paths["purelib"], top)).exists():
                link.symlink_to(str(needed.locate_file(top)))
    programs, offline = Path(paths["scripts"]), ("--no-index", "--find-links", "../backend")
    run(place, *_PIP, "--python", programs / "python", "install", *offline, *wanted)
    return programs


def closure(requirements: Iterable[str]) -> list[Distribution]:
    """Others' distributions that these need, at any depth."""
    waiting, seen = list(map(Requirement, requirements)), set[tuple[str, str]]()
    while waiting:
        name = canonicalize_name((requirement := waiting.pop()).name)
        for extra in {"", *requirement.extras} - {e for n, e in seen if n == name}:
            seen.add((name, extra))
            found = map(Requirement, distribution(name).requires or ())
            waiting += [r for r in found if not r.marker or r.marker.evaluate({"extra": extra})]
    return [distribution(name) for name in {name for name, _ in seen} - _OURS]


def use(folder: str, programs: Path, place: Path, main_job: bool) -> None:
    if folder in TASKS:
        write_tiny_data(folder, place / "data")
        job = ["train", "--preset", "smoke", "--method", "ggd-cr"]
        job = ["reproduce"] if main_job and folder == "bmnist" else job
        run(place, programs / about(folder)["name"], *job, "--data", "data")
    elif folder == "tools":
        save_tiny_backbone(place)
        audit = f"audit shapes/labels.csv --out audit {TINY_IMAGE_FLAGS}"
        for line in ("new mine", "example shapes --images 60", audit):
            run(place, programs / "debiaskit", *line.split())
    else:
        run(place, programs / "python", "-c", _OF_CORE)


def run(where: Path, *command: str | Path) -> None:
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    ended = subprocess.run(command, cwd=where, env=environment, capture_output=True, text=True)
    if ended.returncode:
        sys.exit(f"{ended.stdout}{ended.stderr}failed: {' '.join(map(str, command))}")


if __name__ == "__main__":
    main()
