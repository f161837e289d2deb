from pathlib import Path
from typing import Annotated

import typer


def rename(
    library: Annotated[Path, typer.Argument(help="A library file")],
    old: Annotated[str, typer.Argument(help="The task's name")],
    new: Annotated[str, typer.Argument(help="Its new name")],
) -> None:
    """Give a task another name. Its skills and its abstraction follow."""
    from wellworn.library import Library

    Library(library, readonly=True).close()  # so that a mistyped path creates nothing
    with Library(library) as opened:
        opened.rename(old, new)
    print(f"Renamed {old!r} to {new!r} in {library}.")
