from pathlib import Path
from typing import Annotated

import typer

from wellworn.cli import shared


def evaluate(
    env: Annotated[str, typer.Option(metavar="ID", help="The env to play in")],
    library: Annotated[Path, typer.Argument(help="A library file; it is only read")] = Path("library.ww"),
    task: shared.TaskName = None,
    episodes: Annotated[int, typer.Option(min=1, help="Episodes to play")] = 20,
    seed: shared.Seed = None,
    max_episode_steps: Annotated[
        int | None, typer.Option(min=1, help="Cut episodes here [default: the env's limit, else 10,000]")
    ] = None,
    parameter: shared.Parameters = None,
    attributes: shared.Attributes = None,
    reset_seed: shared.ResetSeed = None,
    reset_option: shared.ResetOptions = None,
    imports: shared.Imports = None,
) -> None:
    """Play a task's policy without learning, and show its mean return with a 95% interval."""
    from wellworn import evaluation
    from wellworn.families.recipes import Recipe
    from wellworn.library import Library
    from wellworn.output.terminal import printable

    shared.import_modules(imports)
    recipe = Recipe(env, shared.parse_pairs(parameter), shared.parse_pairs(attributes), reset_seed)
    options = shared.parse_pairs(reset_option) or None
    with Library(library, readonly=True) as opened:
        chosen = shared.chosen_task(opened, task)
        policy = chosen.policy
    with recipe() as made:
        found = evaluation.evaluate(
            policy, made, episodes, seed, max_episode_steps=max_episode_steps, reset_options=options
        )
    print(printable(f"Task {chosen.name!r} on {env}: {found}"))
