from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from wellworn.errors import unknown

EXPERIMENTS = ("ilpss-rooms", "ilpss-soccer", "lvq-maze")


def reproduce(
    experiment: Annotated[str, typer.Argument(help=" | ".join(EXPERIMENTS))],
    out: Annotated[
        Path | None, typer.Option(help="Folder for the results [default: wellworn-EXPERIMENT]")
    ] = None,
    runs: Annotated[
        int | None, typer.Option(min=2, help="Repetitions [default: the experiment's own]")
    ] = None,
    jobs: Annotated[int | None, typer.Option(min=1, help="Processes [default: one for each core]")] = None,
) -> None:
    """Repeat an experiment of the two papers, and draw its figures."""
    if experiment not in EXPERIMENTS:
        raise unknown("experiment", experiment, EXPERIMENTS)
    folder = out or Path(f"wellworn-{experiment}")
    folder.mkdir(parents=True, exist_ok=True)
    module = import_module(f"wellworn.reproductions.{experiment.replace('-', '_')}.findings")
    print(module.reproduce(folder, runs, jobs or -1))
