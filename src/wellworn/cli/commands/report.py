from pathlib import Path
from typing import Annotated

import typer


def report(
    results: Annotated[Path, typer.Argument(help="A results file, or the folder that `compare` wrote")],
    out: Annotated[
        Path | None, typer.Option("--out", "-o", help="[default: report.html beside the results]")
    ] = None,
    csv: Annotated[Path | None, typer.Option(help="Also write a CSV file")] = None,
    rows: Annotated[str, typer.Option(help="The CSV's rows: methods | runs | episodes")] = "methods",
) -> None:
    """Turn saved results into one self-contained HTML page."""
    from wellworn.comparing import Comparison

    path = results / "results.wwc" if results.is_dir() else results
    found = Comparison.load(path)
    table = f"Table:  {found.to_csv(csv, rows)}\n" if csv else ""
    beside = path.with_name("report.html" if path.name == "results.wwc" else f"{path.stem}-report.html")
    print(f"{found}\n\n{table}Report: {found.report(out or beside)}")
