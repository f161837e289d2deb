"""`compare`: did transfer help on this family, and by how much?"""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Self

from wellworn.comparison import results as results_file
from wellworn.comparison.analysis.metrics import Analysis
from wellworn.comparison.own_learner import Train
from wellworn.comparison.running import run_comparison
from wellworn.core.protocols import Method
from wellworn.families.family import resolve
from wellworn.output.files import write_text
from wellworn.report import sentences, tables


class Comparison:
    """`verdicts[method]` is "helped", "hurt", "mixed" or "inconclusive", for every arm but a scratch one.

    `table[method][metric]` is a number, with its 95% interval under `metric + "_low"` and `"_high"`.
    `resumed` counts the lifetimes that `compare` found in the results file and did not run again.
    """

    def __init__(self, results: results_file.Results, resumed: int = 0) -> None:
        self.results, self.resumed = results, resumed
        self._analysis = Analysis(results)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """The latest comparison in a results file. An unfinished one gives the seeds that are complete."""
        return cls(results_file.load(path))

    @classmethod
    def from_csv(
        cls,
        path: str | PathLike[str],
        *,
        scratch: str = "scratch",
        cumulative: bool | None = None,
        steps: int | None = None,
        best: float | Sequence[float] | None = None,
        threshold: float | Sequence[float] | None = None,
        title: str | None = None,
        decimal: str | None = None,
        encoding: str = "utf-8-sig",
    ) -> Self:
        """Judge curves that were logged elsewhere, from the columns arm, seed, task, steps and return.

        Every arm is set against the one called `scratch`. `cumulative` says whether the steps are running
        totals or the episodes' lengths, and `decimal` is "." or ",": both are needed only if the file leaves
        them open. `steps` is the budget to judge, by default what every run covers.
        """
        from wellworn.comparison.logged import read_curves
        from wellworn.comparison.spreadsheet import Sheet

        return cls(
            read_curves(Sheet(path, encoding, decimal), scratch, cumulative, steps, best, threshold, title)
        )

    @property
    def verdicts(self) -> dict[str, str]:
        return dict(self._analysis.verdicts)

    @property
    def table(self) -> dict[str, dict[str, Any]]:
        return {row["method"]: row for row in tables.method_rows(self._analysis)}

    def report(self, path: str | PathLike[str]) -> Path:
        """Write one HTML page that needs no other file."""
        from wellworn.report.page import whole_page

        return write_text(path, whole_page(self._analysis))

    def to_csv(self, path: str | PathLike[str], rows: str = "methods") -> Path:
        """Write a row for each of the "methods" (as in `table`), "runs" or "episodes"."""
        return write_text(path, tables.as_csv(self._analysis, rows), encoding="utf-8-sig")

    def __repr__(self) -> str:
        return sentences.summary(self._analysis)

    def _repr_html_(self) -> str:
        from wellworn.report.page import notebook_view

        return notebook_view(self._analysis)


def compare(
    family: Any,
    methods: str | Method | Sequence[str | Method] | None = None,
    seeds: int | Iterable[int] | None = None,
    *,
    tasks: int | Iterable[Any] | None = None,
    episodes: int | None = None,
    steps: int | None = None,
    best: float | Sequence[float] | None = None,
    threshold: float | Sequence[float] | None = None,
    title: str | None = None,
    train: Train | Mapping[str, Train] | None = None,
    rules: Any = None,
    evaluations: int | None = None,
    version: str | int | None = None,
    results: str | PathLike[str] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    **settings: Any,
) -> Comparison:
    """Let each method (`auto`) and scratch learn the family's tasks in order, once for each seed (10).

    `family` is a list of envs or of functions that make one, a dict of those by name, a function from the
    task number to an env (for `tasks` tasks, 5), or the path of a TOML file, which keywords override.
    A method is a name, or a `ww.Method` object.
    The budget is for each task (200 episodes), and further keywords go to `learn` for every method alike.
    `best` is the best achievable return and `threshold` the one to reach; both are estimated if left out.

    `train(env, steps, seed, earlier)` is a learner of your own, or a dict of them by name. It learns on the
    env that it is given and returns a policy. `earlier` lists what it returned for the lifetime's earlier
    tasks, and is empty in its scratch arm. With `train`, only the `methods` that you name run beside it.

    Each final policy plays `evaluations` fresh episodes (one for every 25 of learning, from 1 to 20).
    `rules` maps a name to a fixed policy, or to one for each task, which the report shows for reference.

    Each finished lifetime is saved in the file `results`, from which the same call resumes, unless `version`
    has changed. The work is spread over `jobs` processes (one for each core), or over the Dask cluster at
    `scheduler`.
    """
    given: dict[str, Any] = {"methods": methods, "seeds": seeds, "episodes": episodes, "steps": steps}
    given |= {"best": best, "threshold": threshold, "title": title, "train": train, "rules": rules}
    given |= {"evaluations": evaluations, "version": version, **settings}
    options = {name: value for name, value in given.items() if value is not None}
    if isinstance(family, str | PathLike):
        from wellworn.families.experiment_file import read_experiment

        family, typed = read_experiment(family)
        replaced = ("episodes", "steps") if options.keys() & {"episodes", "steps"} else ()
        options = {name: value for name, value in typed.items() if name not in replaced} | options
    for_library = train is None or bool(options.get("methods"))
    makers = resolve(family, tasks, options.get("reset_options"), for_library, options.get("features"))
    return Comparison(*run_comparison(makers, options, results, jobs, scheduler))
