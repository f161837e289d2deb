"""A real Dask scheduler and workers on loopback, each in a folder of its own."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path


class Cluster:
    def __init__(self, folder):
        self.folder, self.processes = folder, []

    def start(self, workers):
        card, deadline = self.folder / "scheduler.json", time.monotonic() + 60
        self.scheduler = self._run("scheduler", "--port", "0", "--scheduler-file", str(card))
        while not (card.exists() and card.read_text().rstrip().endswith("}")):
            assert time.monotonic() < deadline, "the scheduler did not start"
            time.sleep(0.05)
        self.address = json.loads(card.read_text())["address"]
        self.workers = [self.add_worker() for _ in range(workers)]
        return self

    def add_worker(self, *paths):
        return self._run("worker", self.address, "--nthreads", "1", "--no-nanny", paths=paths)

    def _run(self, *arguments, paths=()):
        folder = self.folder / f"machine-{len(self.processes)}"
        folder.mkdir()
        command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--no-dashboard"]
        command += ["--dashboard-address", "127.0.0.1:0"]
        paths = [*map(str, paths), str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH", "")]
        variables = os.environ | {"PYTHONPATH": os.pathsep.join(paths)}
        self.processes.append(subprocess.Popen(command, cwd=folder, env=variables, stderr=subprocess.DEVNULL))
        return self.processes[-1]

    def close(self):
        for process in self.processes:
            process.kill()
            process.wait()
