from pathlib import Path
from typing import Annotated

import typer

from wellworn.cli import shared
from wellworn.errors import WellwornError


def abstract(
    library: Annotated[Path, typer.Argument(help="A library file")] = Path("library.ww"),
    task: shared.TaskName = None,
    out: Annotated[Path, typer.Option(help="The cards: .png, .svg or .pdf")] = Path("wellworn-cards.png"),
    real_states: Annotated[bool, typer.Option("--real-states", help="Use only states that occurred")] = False,
    max_prototypes: Annotated[int | None, typer.Option(min=1, help="The most prototypes to use")] = None,
    store: Annotated[bool, typer.Option("--store", help="Fit afresh, and keep it in the library")] = False,
    env: Annotated[str | None, typer.Option(metavar="ID", help="Check the prototypes on this env")] = None,
    parameter: shared.Parameters = None,
    attributes: shared.Attributes = None,
    imports: shared.Imports = None,
) -> None:
    """Turn a task's policy into a few prototypes, and draw a card for each."""
    from wellworn import abstraction
    from wellworn.families.recipes import Recipe
    from wellworn.library import Library
    from wellworn.output.files import check_picture_path, write_picture
    from wellworn.output.terminal import printable
    from wellworn.report.cards import cards_figure
    from wellworn.reproductions.lvq_maze.scoring import maze_of, rebuilt_maze

    check_picture_path(out)
    if (parameter or attributes) and not env:
        raise WellwornError("--parameter and --set describe an env. Name it with --env.")
    shared.import_modules(imports)
    made = Recipe(env, shared.parse_pairs(parameter), shared.parse_pairs(attributes))() if env else None
    with Library(library, readonly=True) as opened:
        chosen = shared.chosen_task(opened, task)
        name, maze = chosen.name, rebuilt_maze(chosen)
        policy = None if real_states or max_prototypes or store or env else opened.abstraction(name)
        origin = "fitted now" if policy is None else "as stored"
        if policy is None:
            policy = abstraction.abstract(
                chosen, real_states=real_states, max_prototypes=max_prototypes, env=made or maze
            )
    print("\n".join(map(printable, f"Task {name!r}, {origin}: {policy}".splitlines())))
    if policy.check is None:
        print("To check it by rollout, name the task's env with --env.")
    if store:
        with Library(library) as opened:
            opened.keep_abstraction(name, policy)
        print(f"Stored in {library}.")
    write_picture(out, cards_figure(policy, maze_of(maze) if maze else None, name))
    print(f"Cards: {out}")
