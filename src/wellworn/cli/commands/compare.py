from pathlib import Path
from typing import Annotated

import typer

from wellworn.cli import shared


def compare(
    experiment: Annotated[Path, typer.Argument(help="A TOML file that names an env and what to vary")],
    methods: Annotated[
        list[str] | None, typer.Option("--methods", "--method", metavar="A,B,...", help="Beside scratch")
    ] = None,
    seeds: Annotated[int | None, typer.Option(min=1, help="Lifetimes for each method")] = None,
    episodes: shared.Episodes = None,
    steps: shared.Steps = None,
    out: Annotated[Path | None, typer.Option(help="Folder for the results [default: wellworn-NAME]")] = None,
    jobs: Annotated[int | None, typer.Option(min=1, help="Processes [default: one for each core]")] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster")] = None,
    version: Annotated[str | None, typer.Option(help="Reuse only lifetimes saved under this label")] = None,
    imports: shared.Imports = None,
) -> None:
    """Find out whether transfer helps on a family of tasks. Run it again to resume.

    Options override the file's settings.
    """
    from wellworn import comparing as comparison

    shared.import_modules(imports)
    shared.announce_compiling()
    folder = out or Path(f"wellworn-{experiment.stem}")
    results = folder / "results.wwc"
    try:
        found = comparison.compare(
            experiment,
            methods=[name.strip() for group in methods for name in group.split(",")] if methods else None,
            seeds=seeds,
            episodes=episodes,
            steps=steps,
            version=version,
            results=results,
            jobs=jobs,
            scheduler=scheduler,
        )
    except KeyboardInterrupt:
        typer.echo(f"Stopped. Finished lifetimes are in {results}: the same command goes on.", err=True)
        raise typer.Exit(130) from None
    resumed = f" ({found.resumed} lifetimes were already there)" if found.resumed else ""
    print(f"{found}\n\nResults: {results}{resumed}", flush=True)
    print(f"Table:   {found.to_csv(folder / 'table.csv')}\nReport:  {found.report(folder / 'report.html')}")
