"""Small libraries and comparisons, child processes, and ways to alter a file."""

import hashlib
import json
import multiprocessing
import sqlite3
import zlib
from contextlib import closing
from functools import cache
from pathlib import Path

import gymnasium as gym
import numpy as np

import wellworn as ww
from wellworn.library.records import packing, solutions

FIXTURES = Path(__file__).parents[1] / "fixtures"
MAP = "......\n.####.\n......\n.##.#.\n......"
GOALS = [(4, 5), (0, 5), (4, 0), (2, 2), (0, 0)]
NOBODY = 65534  # root may write anywhere, so a child becomes this user
FORK = multiprocessing.get_context("fork")  # a forked child has the learners compiled already


def room(task):
    return gym.make("wellworn/Rooms-v0", map=MAP, goal=GOALS[task % 5], slip=0.05 * (task // 5 % 5))


def steered(task):
    """The same room, with a real number for an action."""
    return gym.wrappers.TransformAction(
        room(task), lambda x: min(round(2 * (x[0] + 1)), 3), gym.spaces.Box(-1, 1, (1,))
    )


def lake(size=4):
    return gym.make("FrozenLake-v1", map_name=f"{size}x{size}", is_slippery=False)


def cell_parts(state):
    return {"cell": divmod(state, 4), "at start": state == 0}


@cache
def crossed(seed=0, **more):
    return ww.learn(lake(), episodes=60, seed=seed, **more)


def library_of(path=None, **runs):
    library = ww.Library(path)
    for name, run in runs.items():
        library.add(run, name)
    return library


def names(tasks):
    return [task.name for task in tasks]


@cache
def solved(task, **more):
    return ww.learn(room(task), method="scratch", episodes=20, seed=task, **more)


def digest(facts, arrays):
    parts = [(name, x.dtype.str, x.shape, x.tobytes()) for name, x in sorted(arrays.items())]
    return hashlib.sha256(repr((json.dumps(facts), parts)).encode()).hexdigest()


def solution_digest(solution):
    return digest(*solutions.pack_solution(solution))


def contents(library):
    return {
        "tasks": [(task.name, task.about, solution_digest(task.solution)) for task in library.tasks],
        "shortlist": [task.name for task in library.shortlist()],
        "skills": [digest(*packing.pack_skills(group.skills())) for group in library.groups],
        "spaces": [digest(*packing.pack_spaces(x.features, x.actions)) for x in library.groups],
    }


class Libraries:
    """`grow(path, n)` makes the file hold n tasks. `Comparisons` does the same with n seeds."""

    name = "library"

    def grow(self, path, size):
        library = ww.Library(path)
        for task in range(len(library.tasks), size):
            library.add(solved(task), f"room {task}")

    def look(self, path):
        return contents(ww.Library(path, readonly=True))

    def size(self, path):
        return len(self.look(path)["tasks"])


class Comparisons:
    name = "comparison"

    def grow(self, path, size):
        ww.compare([room(0), room(1)], seeds=size, episodes=6, jobs=1, results=path)

    def look(self, path):
        results = ww.Comparison.load(path).results
        lifetimes = {name: [digest(x.about, x.arrays) for x in xs] for name, xs in results.lifetimes.items()}
        return {"tasks": results.plan.tasks, "seeds": results.seeds, "lifetimes": lifetimes}

    def size(self, path):
        return len(self.look(path)["seeds"])


def started(function, *arguments):
    child = FORK.Process(target=function, args=arguments, daemon=True)
    child.start()
    return child


def exit_code(child):
    child.join(120)
    child.kill()
    return child.exitcode


def folder_bytes(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def version(path):
    with closing(sqlite3.connect(path)) as db:
        return db.execute("PRAGMA user_version").fetchone()[0]


def run_sql(path, script):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(script)


def forge(path, kind, name, change):
    """Let `change(about, blobs)` edit a record, and set its checksums right as docs/file-format.md says."""
    with closing(sqlite3.connect(path)) as db, db:
        catalogue = json.loads(db.execute("SELECT contents FROM catalogue").fetchone()[0])
        row, _ = catalogue[kind][name]
        record = json.loads(db.execute("SELECT contents FROM records WHERE id=?", [row]).fetchone()[0])
        blobs = dict(db.execute("SELECT name, data FROM arrays WHERE record=?", [row]))
        change(record, blobs)
        record["arrays"] = {key: zlib.crc32(blob) for key, blob in blobs.items()}
        text = json.dumps(record).encode()
        catalogue[kind][name][1] = zlib.crc32(text)
        listing = json.dumps(catalogue).encode()
        db.execute("PRAGMA synchronous=OFF")
        db.execute("UPDATE catalogue SET checksum=?, contents=?", [zlib.crc32(listing), listing])
        db.execute("UPDATE records SET contents=? WHERE id=?", [text, row])
        db.execute("DELETE FROM arrays WHERE record=?", [row])
        db.executemany("INSERT INTO arrays VALUES (?, ?, ?)", [(row, *item) for item in blobs.items()])


def same_learning(first, second):
    return (
        first.episodes.tolist() == second.episodes.tolist()
        and np.array_equal(first.policy.weights, second.policy.weights)
        and first.sources == second.sources
    )
