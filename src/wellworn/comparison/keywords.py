"""Which keywords of `learn` go to which method, checked before any work starts."""

import inspect
from collections.abc import Iterable
from dataclasses import fields
from typing import Any

from wellworn.core.protocols import Method
from wellworn.core.settings import Settings
from wellworn.errors import WellwornError, unknown
from wellworn.learning import learn
from wellworn.transfer import method_class

# Keywords of `learn` that a comparison cannot pass on, and why.
NOT_COMPARED = {
    "resume": "every run starts afresh",
    "sources": "each lifetime fills a library of its own",
    "library": "each lifetime fills a library of its own",
    "callback": "runs are in other processes, and each must use its whole budget",
    "until": "each run must use its whole budget (threshold= measures the steps to a return)",
}


def check_comparable(keywords: dict[str, Any]) -> None:
    for name in sorted(keywords.keys() & NOT_COMPARED):
        raise WellwornError(
            f"{name}= has no place in a comparison, where {NOT_COMPARED[name]}. Leave it out."
        )


def common_keywords() -> set[str]:
    """Those that every method takes."""
    names = {*inspect.signature(learn).parameters, *_field_names(Settings)}
    return names - {"env", "method", "seed", "settings", *NOT_COMPARED}


def settings_for(
    methods: dict[str, str | Method], keywords: dict[str, Any], others: Iterable[str] = ()
) -> dict[str, dict[str, Any]]:
    """The learner's settings go to every method alike, and a method's own only to those that have them.

    A method that is an object has its settings already. `others` are the caller's own keywords, which a
    misspelt one may have meant.
    """
    common = common_keywords()
    usable = {
        name: common | _field_names(method_class(method)) if isinstance(method, str) else common
        for name, method in methods.items()
    }
    known = common.union(*usable.values())
    for keyword in keywords:
        if keyword not in known:
            raise unknown("setting", keyword, [*others, *sorted(known)])
    # A bad value is refused now, before a caller creates any file.
    Settings(**{name: keywords[name] for name in keywords.keys() & _field_names(Settings)})
    made = [method_class(method)() if isinstance(method, str) else method for method in methods.values()]
    if not all(method.suits_networks() for method in made) and keywords.get("learner", "auto") == "auto":
        # Every arm gets the same learner, so one that cannot have networks keeps them from the others.
        keywords = {"representation": "linear"} | keywords
    keywords = {"move_to_networks": False} | keywords  # scratch would stay on tiles
    return {
        name: {key: keywords[key] for key in keywords if key in usable[name]} | {"method": method}
        for name, method in methods.items()
    }


def _field_names(kind: Any) -> set[str]:
    return {field.name for field in fields(kind) if field.init}
