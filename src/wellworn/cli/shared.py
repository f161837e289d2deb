"""Options and messages that several commands have."""

import ast
import os
import sys
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from wellworn.errors import WellwornError

if TYPE_CHECKING:
    from wellworn.library import Library, Task

Pairs = list[str] | None
Imports = Annotated[
    list[str] | None,
    typer.Option("--import", metavar="MODULE", help="A module or .py file that registers your env"),
]
Attributes = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="An attribute of the env")
]
Parameters = Annotated[
    Pairs, typer.Option("--parameter", metavar="KEY=VALUE", help="For the env's constructor")
]
ResetSeed = Annotated[int | None, typer.Option(min=0, help="Start every episode from this seed")]
ResetOptions = Annotated[
    Pairs, typer.Option("--reset-option", metavar="KEY=VALUE", help="Among the options of every reset")
]
Seed = Annotated[int | None, typer.Option(min=0, help="Makes the result repeatable")]
TaskName = Annotated[str | None, typer.Argument(help="A task's name [default: the latest]")]
Episodes = Annotated[int | None, typer.Option(min=1, help="Episodes for each task")]
Steps = Annotated[int | None, typer.Option(min=1, help="Steps for each task")]


def import_modules(names: list[str] | None) -> None:
    """Each is a module's name or a .py file. A fault in the user's own code keeps its traceback."""
    for name in names or ():
        file = Path(name).expanduser().absolute() if name.endswith(".py") else None
        module, folder = (file.stem, file.parent) if file else (name, Path.cwd())
        if not all(module.split(".")) or (file and (not file.is_file() or "." in module)):
            raise WellwornError(f"Cannot import {name!r}. Give a module's name, or the path of a .py file.")
        if str(folder) not in sys.path:
            sys.path.append(str(folder))  # by name and on the path, so that worker processes find it too
        try:
            origin = getattr(import_module(module), "__file__", None)
        except ImportError as error:
            raise WellwornError(f"Cannot import {name!r}: {error}. Check the name, or install it.") from None
        if file and not (origin and file.samefile(origin)):
            raise WellwornError(f"Cannot import {name!r}: another module is called {module!r}. Rename yours.")


def parse_value(text: str) -> Any:
    """A Python literal, or else the text itself."""
    words = {"true": True, "false": False, "none": None}
    try:
        return words[text.lower()] if text.lower() in words else ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError):
        return text


def parse_list(text: str) -> list[Any]:
    value = parse_value(text)
    return (
        list(value) if isinstance(value, list | tuple) else [parse_value(x.strip()) for x in text.split(",")]
    )


def parse_pairs(pairs: list[str] | None, parse: Any = parse_value) -> dict[str, Any]:
    values = {}
    for pair in pairs or ():
        key, equals, text = (part.strip() for part in pair.partition("="))
        if not (key and equals and text) or key in values:
            raise WellwornError(f"{pair!r} is not usable. Write KEY=VALUE without spaces, each key once.")
        values[key] = parse(text)
    return values


def spell_pairs(values: dict[str, Any]) -> list[str]:
    """What `parse_pairs` reads back as these values."""
    return [
        f"{key}={x if parse_value(str(x)) == x and str(x).isprintable() else repr(x)}"
        for key, x in values.items()
    ]


def chosen_task(library: "Library", name: str | None) -> "Task":
    tasks = library.latest(1) if name is None else [library.task(name)]
    if not tasks:
        raise WellwornError(f"{library.path} holds no task. Add one with `wellworn learn`.")
    return tasks[0]


def announce_compiling() -> None:
    """Call it before making an env, which may already put something in the cache."""
    from wellworn.kernels.jit import cache_folder

    folder = cache_folder()
    if folder is None or not any(files for _, _, files in os.walk(folder)):
        again = "nowhere to keep the result" if folder is None else "only this once"
        print(
            f"Compiling the learners to machine code ({again}); this takes a little while.", file=sys.stderr
        )
