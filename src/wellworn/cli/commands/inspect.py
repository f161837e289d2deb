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
) -> None:
    """Show what each task of a library earns, and where each skill came from and what it does."""
    from wellworn.library import Library
    from wellworn.output.terminal import printable
    from wellworn.report.inspection import Inspection

    with Library(library, readonly=True) as opened:
        inspection = Inspection(opened, skill)
        lines = list(inspection.lines())
        if picture is not None:
            lines += ["", inspection.draw(picture)]
    print("\n".join(map(printable, lines)))
