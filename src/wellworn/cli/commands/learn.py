import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from wellworn.cli import shared
from wellworn.cli.shared import Pairs
from wellworn.errors import WellwornError
from wellworn.interrupts import held_interrupts
from wellworn.output.files import check_picture_path
from wellworn.output.terminal import printable

if TYPE_CHECKING:
    from wellworn.core.run import Run
    from wellworn.families.recipes import Recipe
    from wellworn.library import Library


def learn(
    env: Annotated[str, typer.Argument(help="A Gymnasium env id, such as Taxi-v4")],
    parameters: Annotated[
        Pairs, typer.Argument(metavar="[KEY=VALUE]...", help="For the env's constructor")
    ] = None,
    library: Annotated[Path, typer.Option("--library", "-l", help="Opened or created")] = Path("library.ww"),
    episodes: shared.Episodes = None,
    steps: shared.Steps = None,
    until: Annotated[
        float | None, typer.Option(metavar="RETURN", help="Stop once the greedy policy earns this on average")
    ] = None,
    resume: Annotated[
        str | None, typer.Option(metavar="NAME", help="Go on with this task, and replace it")
    ] = None,
    method: Annotated[str | None, typer.Option(help="How to reuse the library [default: auto]")] = None,
    source: Annotated[
        Pairs, typer.Option(metavar="NAME", help="Draw only on this task; may be repeated")
    ] = None,
    learner: Annotated[
        str | None, typer.Option(help="auto | q | sarsa | sweeping | neural [default: auto]")
    ] = None,
    gamma: Annotated[float | None, typer.Option(help="The discount [default: 0.99]")] = None,
    seed: shared.Seed = None,
    name: Annotated[Pairs, typer.Option(help="Once for each task [default: task-N]")] = None,
    attributes: shared.Attributes = None,
    vary: Annotated[
        Pairs, typer.Option(metavar="KEY=A,B,...", help="A task for each value of a parameter")
    ] = None,
    vary_set: Annotated[Pairs, typer.Option(metavar="KEY=A,B,...", help="The same, for an attribute")] = None,
    reset_seed: shared.ResetSeed = None,
    reset_option: shared.ResetOptions = None,
    setting: Annotated[Pairs, typer.Option(metavar="KEY=VALUE", help="For the learner or the method")] = None,
    curve: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the learning curve into this .png, .svg or .pdf")
    ] = None,
    imports: shared.Imports = None,
) -> None:
    """Learn one task or several, and add each to a library as soon as it is done.

    Ctrl-C stores the task in progress as far as it got, and --resume goes on with it.
    """
    from wellworn import learning
    from wellworn.comparison.keywords import common_keywords, settings_for
    from wellworn.families.recipes import Recipe
    from wellworn.library import Library

    shared.import_modules(imports)
    base = Recipe(env, shared.parse_pairs(parameters), shared.parse_pairs(attributes), reset_seed)
    varied, varied_attributes = (shared.parse_pairs(pairs, shared.parse_list) for pairs in (vary, vary_set))
    recipes = [recipe for _, recipe in base.varied(varied, varied_attributes, [])]
    if resume is not None and len(recipes) > 1:
        raise WellwornError(
            f"--resume goes on with one task, but {len(recipes)} are asked for. Vary nothing."
        )
    if name and not (len(set(name)) == len(name) == len(recipes) and all(x.strip() for x in name)):
        raise WellwornError(f"The names {name} do not fit {len(recipes)} task(s). Give each its own --name.")
    if curve is not None:
        check_picture_path(curve)
    # What was left out stays out, so that a resumed task keeps its own.
    given = _given(episodes=episodes, steps=steps, learner=learner, gamma=gamma) | shared.parse_pairs(setting)
    [keywords] = settings_for({"": method or "auto"}, given).values()
    del keywords["method"]
    reset_options = shared.parse_pairs(reset_option) or None
    keywords |= _given(method=method, until=until, sources=source or None, reset_options=reset_options)
    # To go on, a stored task needs nothing of its method, and knows its own learner and discount.
    lasting = {key: x for key, x in shared.parse_pairs(setting).items() if key in common_keywords()}
    again: dict[str, Any] = {
        "library": library,
        "until": until,
        "reset-option": reset_option,
        "import": imports,
    }
    again["setting"] = shared.spell_pairs(lasting)
    shared.announce_compiling()
    envs = [recipe() for recipe in recipes]
    _check_writable(library.expanduser())
    if resume is not None or source:
        Library(library, readonly=True).close()  # a mistyped path must not leave an empty library

    with Library(library) as tasks:
        for taken in sorted({task.name for task in tasks.tasks} & set(name) - {resume}) if name else ():
            raise WellwornError(f"{library} already has a task named {taken!r}. Choose another --name.")
        if resume is not None:
            keywords["resume"] = tasks.task(resume)
        index = 0
        try:
            for index, (recipe, made) in enumerate(zip(recipes, envs, strict=True)):
                wanted = name[index] if name else resume
                replacing = wanted is not None and wanted == resume
                try:
                    with made:
                        task_seed = None if seed is None else seed + index
                        run = learning.learn(made, library=tasks, seed=task_seed, **keywords)
                except BaseException as error:
                    if (partial := getattr(error, "run", None)) is not None and partial.steps:
                        stored = _store(tasks, partial, recipe, wanted, replacing)
                        print(f"To go on: {_command(recipe, again | {'resume': stored})}", flush=True)
                    raise
                _store(tasks, run, recipe, wanted, replacing)
                if curve is not None:
                    file = curve.with_stem(f"{curve.stem}-{index + 1}") if len(recipes) > 1 else curve
                    run.plot(file)
                    print(f"Curve: {file}", flush=True)
        except KeyboardInterrupt:
            left = len(recipes) - index - 1
            typer.echo("Stopped." + f" {left} later task(s) were not begun." * bool(left), err=True)
            raise typer.Exit(130) from None


def _given(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}


def _store(library: "Library", run: "Run", recipe: "Recipe", name: str | None, replacing: bool) -> str:
    from wellworn.core.events import Event, Kind

    with held_interrupts():
        for key, value in recipe.attributes.items():
            if (event := Event(Kind.OTHER, f"The env's {key} was set to {value!r}.")) not in run.events:
                run.events.append(event)
        name = library.add(run, name, replace=replacing).name
        done = f"Replaced {name} in" if replacing else f"Added {name} to"
        print("\n".join(map(printable, [*run.summary().splitlines(), f"{done} {library.path}."])), flush=True)
    return name


def _command(recipe: "Recipe", options: dict[str, Any]) -> str:
    """The command that makes this env again. An option's value may be a list, or None."""
    words = ["wellworn", "learn", recipe.env, *shared.spell_pairs(recipe.parameters)]
    options = {"set": shared.spell_pairs(recipe.attributes), "reset-seed": recipe.reset_seed} | options
    for option, values in _given(**options).items():
        for value in values if isinstance(values, list) else [values]:
            words += [f"--{option}", str(value)]
    return printable(shlex.join(words))


def _check_writable(path: Path) -> None:
    # SQLite keeps its journal beside the file, so the folder counts too.
    for place in path, path.absolute().parent:
        if place.exists() and not os.access(place, os.W_OK):
            raise WellwornError(f"{place} is read-only, so no task could be kept. Choose another --library.")
