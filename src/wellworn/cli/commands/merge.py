from pathlib import Path
from typing import Annotated

import typer


def merge(
    library: Annotated[Path, typer.Argument(help="The library that takes the tasks; opened or created")],
    other: Annotated[Path, typer.Argument(help="The library that gives them; it is only read")],
    prefix: Annotated[str, typer.Option(metavar="TEXT", help="Put this before each newcomer's name")] = "",
) -> None:
    """Copy every task of another library into this one, with their skills and abstractions."""
    from wellworn.library import Library

    with Library(other, readonly=True) as giving, Library(library) as taking:
        count = len(taking.merge(giving, prefix=prefix))
    print(f"Merged {count:,} {'task' if count == 1 else 'tasks'} from {other} into {library}.")
