"""Runs `train` commands side by side, and shows their progress in one place."""

import os
import queue
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait

from debiaskit.harness._errors import RunError, UserError
from debiaskit.harness._interrupts import deferred_interrupts
from debiaskit.harness._progress import RELAY, new_display
from debiaskit.harness._task import Task


def train_all(
    task: Task, runs: Mapping[str, Sequence[str]], slots: Sequence[Sequence[str]]
) -> None:
    """Train each named command line. A slot is the flags that place one run on the hardware.

    A run that fails leaves the others to finish, unless its input was bad.
    """
    crew = _Crew(task, slots)
    with deferred_interrupts() as interrupted, ThreadPoolExecutor(len(slots)) as pool:
        if not crew.display.disable:
            crew.display.start()
        try:
            pending = {pool.submit(crew.train, name, words) for name, words in runs.items()}
            while pending and not interrupted.is_set():
                done, pending = wait(pending, timeout=0.2)
                for job in done:
                    job.result()
        finally:
            crew.stop()
            if not crew.display.disable:
                crew.display.stop()
    if interrupted.is_set():
        raise KeyboardInterrupt
    if crew.failures:
        raise RunError(
            f"{len(crew.failures)} of {len(runs)} runs failed: " + "; ".join(crew.failures)
        )


class _Crew:
    def __init__(self, task: Task, slots: Sequence[Sequence[str]]) -> None:
        self.display = new_display()
        self.failures: list[str] = []
        self._task = task
        self._free: queue.SimpleQueue[Sequence[str]] = queue.SimpleQueue()
        for slot in slots:
            self._free.put(slot)
        self._started: list[subprocess.Popen[str]] = []
        self._stopping, self._lock = False, threading.Lock()

    def train(self, name: str, words: Sequence[str]) -> None:
        slot = self._free.get()
        try:
            with self._lock:
                if self._stopping:
                    return
                child = subprocess.Popen(
                    [sys.executable, "-m", self._task.package, "train", *words, *slot],
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.PIPE,
                    encoding="utf-8",
                    errors="replace",
                    env=os.environ | {RELAY: "1", "PYTHONIOENCODING": "utf-8"},
                )
                self._started.append(child)
            with child:
                error = self._relay(name, child)
        finally:
            self._free.put(slot)
        if child.returncode == 2:
            raise UserError(error)
        if child.returncode:
            self.failures.append(f"{name}: {error or f'exit status {child.returncode}'}")

    def stop(self) -> None:
        """Start no more runs, and ask the live ones to save a checkpoint and end."""
        with self._lock:
            self._stopping = True
            for child in self._started:
                child.terminate()

    def _relay(self, name: str, child: "subprocess.Popen[str]") -> str:
        """Show what the run says until it ends, and return its error message."""
        bar, stage, error = self.display.add_task(name, total=None), "", ""
        prefix = f"{self._task.program}: error: "
        for line in map(str.rstrip, child.stderr or ()):
            if line.startswith(RELAY):
                _, done, total, label = line.split(maxsplit=3)
                if label != stage:
                    stage = label
                    self.display.reset(bar, total=int(total), completed=int(done))
                self.display.update(bar, completed=int(done))
            elif line.startswith(prefix):
                error = line.removeprefix(prefix)
            else:
                self.display.console.out(f"[{name}] {line}", highlight=False)
        self.display.remove_task(bar)
        return error
