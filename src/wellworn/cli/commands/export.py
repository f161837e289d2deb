from pathlib import Path
from typing import Annotated

import typer

from wellworn.cli import shared


def export(
    library: Annotated[Path, typer.Argument(help="A library file; it is only read")] = Path("library.ww"),
    task: shared.TaskName = None,
    out: Annotated[Path, typer.Option("--out", "-o", help="The file to write")] = Path("policy.onnx"),
) -> None:
    """Write a task's policy as an ONNX file, which runs without wellworn."""
    from wellworn import exporting
    from wellworn.library import Library
    from wellworn.output.terminal import printable

    with Library(library, readonly=True) as opened:
        chosen = shared.chosen_task(opened, task)
        written = exporting.export(chosen.policy, out)
    print(printable(f"Wrote the policy of {chosen.name!r} to {written}."))
