from pathlib import Path
from typing import Annotated

import typer

from wellworn.errors import WellwornError


def report(
    results: Annotated[
        Path, typer.Argument(help="A results file, the folder that `compare` wrote, or a .csv file of curves")
    ],
    out: Annotated[
        Path | None, typer.Option("--out", "-o", help="[default: report.html beside the results]")
    ] = None,
    csv: Annotated[Path | None, typer.Option(help="Also write a CSV file")] = None,
    rows: Annotated[str, typer.Option(help="The CSV's rows: methods | runs | episodes")] = "methods",
    scratch: Annotated[
        str, typer.Option(help="For a .csv file: the arm that the others are set against")
    ] = "scratch",
    cumulative: Annotated[
        bool | None, typer.Option("--cumulative/--lengths", help="For a .csv file: what its steps are")
    ] = None,
    decimal: Annotated[str | None, typer.Option(help="For a .csv file: its decimal mark")] = None,
    encoding: Annotated[str, typer.Option(help="For a .csv file")] = "utf-8-sig",
) -> None:
    """Turn saved results, or curves that were logged elsewhere, into one self-contained HTML page."""
    from wellworn.comparing import Comparison

    path = results / "results.wwc" if results.is_dir() else results
    if path.suffix.lower() in (".csv", ".tsv"):
        found = Comparison.from_csv(
            path, scratch=scratch, cumulative=cumulative, decimal=decimal, encoding=encoding
        )
    else:
        found = Comparison.load(path)
    for target in csv, out:
        if target and target.exists() and target.samefile(path):
            raise WellwornError(f"{target} is the file that is being read. Choose another name.")
    table = f"Table:  {found.to_csv(csv, rows)}\n" if csv else ""
    beside = path.with_name("report.html" if path.name == "results.wwc" else f"{path.stem}-report.html")
    print(f"{found}\n\n{table}Report: {found.report(out or beside)}")
