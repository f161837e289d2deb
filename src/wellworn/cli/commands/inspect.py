from pathlib import Path
from typing import Annotated

import typer


def inspect(
    library: Annotated[Path, typer.Argument(help="A library file; it is only read")] = Path("library.ww"),
    skill: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Explain this skill in full; may be repeated")
    ] = None,
    picture: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the skills into this .png, .svg or .pdf")
    ] = None,
    policy: Annotated[
        str | None, typer.Option(metavar="TASK", help="Draw a map of this task's policy into the --picture")
    ] = None,
) -> None:
    """Show what each task of a library earns, and where each skill came from and what it does."""
    from wellworn.core.mapping import draw_map
    from wellworn.errors import WellwornError
    from wellworn.library import Library
    from wellworn.output.terminal import printable
    from wellworn.report.inspection import Inspection

    if policy is not None and picture is None:
        raise WellwornError(f"--policy {policy} draws a map, which needs a file. Add --picture FILE.")
    with Library(library, readonly=True) as opened:
        inspection = Inspection(opened, skill)
        lines = list(inspection.lines())
        if picture is not None and policy is not None:
            lines += ["", f"Drew the policy in {draw_map(opened.task(policy).solution, picture, policy)}."]
        elif picture is not None:
            lines += ["", inspection.draw(picture)]
    print("\n".join(map(printable, lines)))
