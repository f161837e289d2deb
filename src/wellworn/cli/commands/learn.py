import os
from pathlib import Path
from typing import Annotated

import typer

from wellworn.cli import shared
from wellworn.errors import WellwornError

Pairs = list[str] | None


def learn(
    env: Annotated[str, typer.Argument(help="A Gymnasium env id, such as Taxi-v4")],
    parameters: Annotated[
        Pairs, typer.Argument(metavar="[KEY=VALUE]...", help="For the env's constructor")
    ] = None,
    library: Annotated[Path, typer.Option("--library", "-l", help="Opened or created")] = Path("library.ww"),
    episodes: shared.Episodes = None,
    steps: shared.Steps = None,
    method: Annotated[str, typer.Option(help="How to reuse the library")] = "auto",
    learner: Annotated[str, typer.Option(help="auto | q | sarsa | sweeping")] = "auto",
    gamma: Annotated[float, typer.Option(help="The discount")] = 0.99,
    seed: Annotated[int | None, typer.Option(min=0, help="Makes the result repeatable")] = None,
    name: Annotated[Pairs, typer.Option(help="Once for each task [default: task-N]")] = None,
    attributes: shared.Attributes = None,
    vary: Annotated[
        Pairs, typer.Option(metavar="KEY=A,B,...", help="A task for each value of a parameter")
    ] = None,
    vary_set: Annotated[Pairs, typer.Option(metavar="KEY=A,B,...", help="The same, for an attribute")] = None,
    reset_seed: Annotated[int | None, typer.Option(min=0, help="Start every episode from this seed")] = None,
    setting: Annotated[Pairs, typer.Option(metavar="KEY=VALUE", help="For the learner or the method")] = None,
    imports: shared.Imports = None,
) -> None:
    """Learn one task or several, and add each to a library as soon as it is done."""
    from wellworn import learning
    from wellworn.comparison.lifetime import settings_for
    from wellworn.families.recipes import Recipe
    from wellworn.library import Library
    from wellworn.output.terminal import printable

    shared.import_modules(imports)
    base = Recipe(env, shared.parse_pairs(parameters), shared.parse_pairs(attributes), reset_seed)
    varied, varied_attributes = (shared.parse_pairs(pairs, shared.parse_list) for pairs in (vary, vary_set))
    recipes = [recipe for _, recipe in base.varied(varied, varied_attributes, [])]
    if name and not (len(set(name)) == len(name) == len(recipes) and all(x.strip() for x in name)):
        raise WellwornError(f"The names {name} do not fit {len(recipes)} task(s). Give each its own --name.")
    keywords = {"episodes": episodes, "steps": steps, "learner": learner, "gamma": gamma}
    settings = settings_for([method], keywords | shared.parse_pairs(setting))[method]
    envs = [recipe() for recipe in recipes]
    _check_writable(library.expanduser())

    with Library(library) as tasks:
        for taken in sorted({task.name for task in tasks.tasks} & set(name)) if name else ():
            raise WellwornError(f"{library} already has a task named {taken!r}. Choose another --name.")
        shared.announce_compiling()
        for index, (recipe, made) in enumerate(zip(recipes, envs, strict=True)):
            try:
                with made:
                    task_seed = None if seed is None else seed + index
                    run = learning.learn(made, library=tasks, method=method, seed=task_seed, **settings)
                run.notes += [f"The env's {key} was set to {x!r}." for key, x in recipe.attributes.items()]
                task = tasks.add(run, name[index] if name else None)
            except KeyboardInterrupt:
                typer.echo(f"Stopped. The {index} task(s) already finished are in {library}.", err=True)
                raise typer.Exit(130) from None
            lines = [*run.summary().splitlines(), f"Added {task.name} to {library}."]
            print("\n".join(map(printable, lines)), flush=True)


def _check_writable(path: Path) -> None:
    # SQLite keeps its journal beside the file, so the folder counts too.
    for place in path, path.absolute().parent:
        if place.exists() and not os.access(place, os.W_OK):
            raise WellwornError(f"{place} is read-only, so no task could be kept. Choose another --library.")
