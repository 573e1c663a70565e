"""Proves that what `debiaskit new` writes works in a clone, with no other file edited."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import venv
from pathlib import Path

from workspace import ROOT

_NAME, _MOST_LINES = "my_own_task", 200


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        clone = Path(scratch)
        for name in ("noxfile.py", "pyproject.toml", "constraints.txt"):
            shutil.copy(ROOT / name, clone)
        shutil.copytree(ROOT / "core", clone / "core", ignore=shutil.ignore_patterns("tests"))
        # An environment of its own, which borrows this one's packages.
        venv.create(place := clone / ".nox/shared", symlinks=True)
        packages = sysconfig.get_path("purelib", "venv", {"base": place})
        Path(packages, "borrowed.pth").write_text(sysconfig.get_path("purelib"))
        environment = os.environ | {"MYPY_CACHE_DIR": str(ROOT / ".mypy_cache")}

        def run(*words: str) -> bytes:
            command = [sys.executable, "-m", *words]
            return subprocess.check_output(command, cwd=clone, env=environment)

        run("debiaskit_tools", "new", _NAME)
        lines = sum(len(p.read_bytes().splitlines()) for p in clone.glob(f"{_NAME}/src/*/*.py"))
        printed = run("nox", "-s", _NAME, "--", "--json").splitlines()[-1]
        scores = {r["label"]: r["results"][0]["metrics"] for r in json.loads(printed)["rows"]}
        print(f"{lines} lines of source; {scores}")
        if lines >= _MOST_LINES:
            sys.exit(f"the template must stay under {_MOST_LINES} lines")
        if scores.pop("ERM")["unbiased"] >= min(each["unbiased"] for each in scores.values()):
            sys.exit("GGD does not beat ERM")
        run("nox", "-s", "lint", "types", "tests")


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as error:
        sys.exit(f"{error.output.decode(errors='replace')}{error}")
