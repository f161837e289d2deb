"""Experiments typed as TOML. Reading one imports and runs nothing that it names."""

import io
import re
import tomllib
from bisect import bisect_left
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from wellworn.errors import WellwornError, unknown
from wellworn.families.family import Family, distinct
from wellworn.families.recipes import Recipe, RecipeError

MAX_BYTES = 2**22
Count = Annotated[int, Field(ge=1)]
Seed = Annotated[int, Field(ge=0)]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, str_strip_whitespace=True)


class Vary(_Strict):
    parameters: dict[str, list[Any]] = {}
    attributes: dict[str, list[Any]] = {}
    reset_seed: list[Seed] = []


class ExperimentFile(_Strict):
    env: str
    title: str | None = None
    names: list[Annotated[str, Field(min_length=1)]] | None = None
    methods: list[str] | None = None
    seeds: Count | list[Seed] | None = None
    episodes: Count | None = None
    steps: Count | None = None
    best: float | list[float] | None = None
    threshold: float | list[float] | None = None
    evaluations: Seed | None = None
    version: str | int | None = None
    parameters: dict[str, Any] = {}
    attributes: dict[str, Any] = {}
    reset_seed: Seed | None = None
    vary: Vary
    learn: dict[str, Any] = {}


def read_experiment(path: str | PathLike[str]) -> tuple[Family, dict[str, Any]]:
    """The family, and the keywords of `compare` that the file sets."""
    path = Path(path).expanduser()
    text = _read(path)
    try:
        file = ExperimentFile.model_validate(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        # Quoted, so that a no-break space or a curly quotation mark shows.
        line = _faulty_line(text, error)
        raise WellwornError(f"{path} is not valid TOML: {error}. Correct that line: {line!a:.200}") from None
    except ValidationError as error:
        raise _explain(path, text, error) from None
    if isinstance(file.parameters.get("map_file"), str):
        file.parameters["map_file"] = str(path.parent / file.parameters["map_file"])
    base, vary = Recipe(file.env, file.parameters, file.attributes, file.reset_seed), file.vary
    try:
        labels, recipes = zip(*base.varied(vary.parameters, vary.attributes, vary.reset_seed), strict=True)
        if file.names is not None and len(file.names) != len(recipes):
            raise RecipeError(
                f"'names' has {len(file.names)} entries. Give one for each of {len(recipes)} tasks.", "names"
            )
        recipes[0]().close()
    except WellwornError as error:
        keys = [error.key] if isinstance(error, RecipeError) and error.key else []
        raise WellwornError(f"{_place(path, text, keys)}: {error}") from None
    options = file.model_dump(
        include={
            "title",
            "methods",
            "seeds",
            "episodes",
            "steps",
            "best",
            "threshold",
            "evaluations",
            "version",
        },
        exclude_none=True,
    )
    return dict(zip(distinct(file.names or list(labels)), recipes, strict=True)), file.learn | options


def _read(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise WellwornError(
                f"{path} is over {MAX_BYTES:,} bytes, so it is no experiment. Check the path."
            )
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise WellwornError(f"Cannot read the experiment {path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise WellwornError(f"{path}, line {line}: this is not UTF-8 text. Save the file as UTF-8.") from None


def _faulty_line(text: str, error: tomllib.TOMLDecodeError) -> str:
    """The error has no line number as data, so find the shortest start of the text that gives the same."""
    lines = io.StringIO(text).readlines()

    def fails_alike(last: int) -> bool:
        try:
            tomllib.loads("".join(lines[: last + 1]))
        except tomllib.TOMLDecodeError as other:
            return other.args == error.args
        return False

    return lines[bisect_left(range(len(lines)), True, key=fails_alike)].rstrip("\n")


def _explain(path: Path, text: str, error: ValidationError) -> WellwornError:
    # A misspelt key also shows as a missing one, so unknown keys come first.
    problem = min(error.errors(), key=lambda x: x["type"] != "extra_forbidden")
    # Beside keys, the location has positions in lists and the types of a union that were tried.
    keys, table = [], tomllib.loads(text)
    for part in problem["loc"]:
        if isinstance(table, dict) and (part in table or problem["type"] == "missing"):
            keys.append(str(part))
            table = table.get(str(part), {})
    place, key = _place(path, text, keys), ".".join(keys)
    if problem["type"] == "extra_forbidden":
        model = Vary if len(keys) > 1 else ExperimentFile
        return WellwornError(f"{place}: {unknown('key', keys[-1], model.model_fields)}")
    if problem["type"] == "missing":
        example = 'env = "Taxi-v4"' if key == "env" else "a [vary.parameters] or [vary.attributes] table"
        return WellwornError(f"{path} has no {key!r}. Add it, as in: {example}.")
    return WellwornError(f"{place}: {key} = {problem['input']!r:.100} is not usable. {problem['msg']}.")


def _place(path: Path, text: str, words: list[str]) -> str:
    """The line on which the last of these words stands, each found after the one before."""
    lines, found = [line.partition("#")[0] for line in text.split("\n")], None
    for word in words:
        pattern = re.compile(rf"(?<![\w-]){re.escape(word)}(?![\w-])")
        found = next((x for x in range(found or 0, len(lines)) if pattern.search(lines[x])), found)
    return str(path) if found is None else f"{path}, line {found + 1}"
