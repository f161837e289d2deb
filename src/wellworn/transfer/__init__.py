"""Transfer methods: from a library to what a learner starts with. None has a training loop of its own."""

from importlib import import_module

from wellworn.core.protocols import Method
from wellworn.errors import unknown

# name -> module and class, loaded on first use
METHODS = {
    "auto": "transfer.auto:Auto",
    "scratch": "core.protocols:Method",
    "ilpss": "transfer.ilpss:Ilpss",
    "ilpss-paper": "papers.ilpss.method:IlpssPaper",
    "lvq": "transfer.lvq:Lvq",
    "lvq-paper": "papers.lvq.method:LvqPaper",
    "last": "transfer.baselines:Last",
    "mean": "transfer.baselines:Mean",
    "max": "transfer.baselines:Max",
    "prq": "transfer.baselines:PolicyReuse",
    "pooled": "transfer.baselines:PooledCounts",
}


def method_class(name: object) -> type[Method]:
    if not isinstance(name, str) or name not in METHODS:
        raise unknown("method", name, METHODS)
    module, _, attribute = METHODS[name].partition(":")
    return getattr(import_module(f"wellworn.{module}"), attribute)
