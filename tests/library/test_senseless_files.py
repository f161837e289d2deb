"""Files whose checksums are right and whose contents are not."""

import copy
import io
import shutil
import sys
import tracemalloc
import zlib
from contextlib import closing, suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis.extra import numpy as arrays_of
from library.stored import (
    FIXTURES,
    Comparisons,
    cell_parts,
    contents,
    crossed,
    exit_code,
    forge,
    library_of,
    room,
    solved,
    started,
    steered,
)

import wellworn as ww
from wellworn.library.library import FORMAT
from wellworn.library.records import solutions
from wellworn.store import Store, blobs

DAMAGED = "damaged or was altered"


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("originals")
    for representation in "table", "tiles":
        library = ww.Library(folder / representation)
        library.add(solved(0, representation=representation), "first")
        more = {"method": "ilpss", "representation": representation, "episodes": 20, "seed": 0}
        library.add(ww.learn(room(5), library=library, **more), "last")
    assert library.task("last").policy.options.count
    library = library_of(folder / "mixed", first=solved(0), named=crossed(features=cell_parts))
    library.add(ww.learn(steered(0), episodes=10, seed=0), "last")
    library.keep_abstraction("first", ww.abstract(solved(0)))
    with ww.Library(FIXTURES / "fallback-1.ww", readonly=True) as old:
        ww.Library(folder / "fallback").merge(old)
    ww.Library(folder / "fallback").rename("brief", "last")
    Comparisons().grow(folder / "comparison", 2)
    return folder


@pytest.fixture
def altered(originals, tmp_path):
    def alter(file, kind, name, change):
        forge(shutil.copy(originals / file, tmp_path / "file"), kind, name, change)
        return tmp_path / "file"

    return alter


def npy(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return zlib.compress(buffer.getvalue())


def changing(name, function):
    return lambda record, data: data.update({name: npy(function(blobs.decode(data[name])))})


def read(path):
    return contents(ww.Library(path, readonly=True))


def test_forging_alone_changes_nothing(originals, altered):
    assert read(altered("table", "task", "last", changing("weights", np.copy))) == read(originals / "table")


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_an_object_array_is_never_unpickled(altered, tmp_path):
    path = altered("table", "task", "last", changing("weights", lambda _: np.array([Trap(tmp_path / "ran")])))
    with pytest.raises(ww.WellwornError, match="plain numbers"):
        read(path)
    assert not (tmp_path / "ran").exists()


def test_an_env_id_is_never_imported(altered, tmp_path, monkeypatch):
    (tmp_path / "planted.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    path = altered("table", "task", "last", lambda x, _: x["about"]["task"].update(env="planted:Name"))
    library = ww.Library(path)
    library.add(ww.learn(room(1), library=library, episodes=3, seed=0))
    ww.abstract(library.task("last"))
    assert "planted" not in sys.modules


@pytest.mark.parametrize("shape", [(10**7,), (10**6, 10**6), (2**62, 0), (-1,)])
def test_a_huge_header_is_refused_before_any_allocation(altered, shape):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": shape})
    path = altered("table", "task", "last", lambda _, x: x.update(weights=zlib.compress(header.getvalue())))
    tracemalloc.start()
    try:
        with pytest.raises(ww.WellwornError, match=DAMAGED):
            read(path)
        assert tracemalloc.get_traced_memory()[1] < 5_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "text",
    [
        "{'descr': '<f8', 'fortran_order': True, 'shape': (1,)}",
        "{'descr': '>f8', 'fortran_order': False, 'shape': (1,)}",
        "{'descr': '<U2', 'fortran_order': False, 'shape': (1,)}",
        "{'descr': ',', 'fortran_order': False, 'shape': (1,)}",
        "{'descr': (), 'fortran_order': False, 'shape': (1,)}",
        "{'descr': '<f8', 'fortran_order': False, 'shape': (1,",
        "(" * 240,
        " " * 5000,
    ],
    ids=range(8),
)
def test_an_odd_header_is_refused(altered, text):
    blob = zlib.compress(b"\x93NUMPY\1\0" + len(text).to_bytes(2, "little") + text.encode() + bytes(8))
    path = altered("table", "task", "last", lambda _, data: data.update(unused=blob))
    with pytest.raises(ww.WellwornError, match=DAMAGED):
        read(path)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    arrays_of.arrays(
        arrays_of.floating_dtypes() | arrays_of.integer_dtypes() | arrays_of.boolean_dtypes(),
        arrays_of.array_shapes(min_dims=0, min_side=0),
    )
)
def test_arrays_come_back_equal_whatever_their_layout(array):
    with closing(Store(None, FORMAT)) as store:
        given = {"plain": array, "transposed": array.T, "reversed": np.flip(array)}
        for name, found in store.arrays(store.put("test", "x", None, given)).items():
            assert found.shape == given[name].shape
            np.testing.assert_array_equal(found, given[name])
            np.testing.assert_array_equal(np.load(io.BytesIO(zlib.decompress(blobs.encode(found)))), found)


SPOILERS = {
    "short": lambda x: x[:-1],
    "extra axis": lambda x: x[..., None],
    "no axis": lambda x: np.array(x.flat[0]),
    "other type": lambda x: x.astype(np.float32 if x.dtype != np.float32 else int),
    "NaN": lambda x: np.full(x.shape, np.nan),
    "infinite": lambda x: np.full(x.shape, -np.inf),
}


@pytest.mark.parametrize("file", ["table", "tiles", "mixed", "fallback"])
def test_every_array_of_a_task_is_checked(originals, file):
    facts, arrays = solutions.pack_solution(ww.Library(originals / file).task("last").solution)
    for name, array in arrays.items():
        spoilers = dict(SPOILERS) if array.size else {}
        if array.dtype == int and array.size:
            spoilers |= {"negative": lambda x: x * 0 - 2, "giant": lambda x: x + 2**60}
        for how, spoil in spoilers.items():
            with suppress(ValueError, TypeError, LookupError):
                solutions.unpack_solution(facts, {**arrays, name: spoil(array)})
                pytest.fail(f"{name} passed although {how}")


def spaces_with(**changes):
    return lambda record, _: record["about"].update(changes)


def task_with(**changes):
    return lambda record, _: record["about"]["solution"]["spaces"].update(changes)


@pytest.mark.parametrize(
    ("file", "kind", "name", "change"),
    [
        ("table", "task", "last", changing("edges.targets", lambda x: x + 1000)),
        ("table", "task", "last", changing("edges.choices", lambda x: x + 4)),
        ("table", "task", "last", changing("edges.discounts", lambda x: x + 1)),
        ("table", "task", "last", changing("table", lambda x: x + 1000)),
        ("table", "task", "last", changing("table", np.zeros_like)),
        ("table", "task", "last", changing("allowed", np.zeros_like)),
        ("table", "task", "last", changing("weights", lambda x: x + 1e308)),
        ("table", "task", "last", lambda _, data: data.pop("weights")),
        ("table", "task", "last", lambda _, data: data.update(weights=b"not zlib")),
        ("table", "task", "last", lambda x, _: x["about"]["solution"].update(gamma=2)),
        ("table", "task", "last", lambda x, _: x["about"]["task"].update(sources={"a": "b"})),
        ("table", "task", "last", lambda x, _: x.update(about=[])),
        ("table", "task", "last", task_with(actions={"kind": "Discrete", "n": 4, "start": 1})),
        ("tiles", "task", "last", changing("tiles.dimensions", lambda x: x + 1)),
        ("tiles", "task", "last", changing("tiles.counts", lambda x: x + 10**6)),
        ("tiles", "task", "last", changing("options.actions", lambda x: x + 4)),
        ("table", "state", "skills", changing("covariances", np.negative)),
        ("table", "state", "skills", changing("sizes", np.zeros_like)),
        ("table", "state", "skills", changing("points", lambda x: x[:1])),
        ("table", "state", "shortlist", lambda x, _: x["about"].update(stranger={})),
        ("table", "state", "spaces", spaces_with(actions={"kind": "Discrete", "n": 9, "start": 0})),
        ("table", "state", "spaces", spaces_with(actions={"kind": "Discrete", "n": 10**12, "start": 0})),
        ("table", "state", "spaces", spaces_with(actions={"kind": "MultiBinary", "shape": [10**6] * 2})),
        ("table", "state", "spaces", spaces_with(observations={"kind": "MultiBinary", "shape": [10**12]})),
        ("table", "state", "spaces", spaces_with(observations={"kind": "Discrete", "n": -5, "start": 0})),
        ("table", "state", "spaces", spaces_with(features="derived")),
        ("table", "state", "spaces", spaces_with(feature_names=[1, 2])),
        ("table", "task", "last", lambda x, _: x["about"]["solution"].update(kind="os.system")),
        ("table", "task", "last", lambda x, _: x["about"]["solution"].update(kind="tiles")),
        ("table", "task", "last", lambda x, _: x["about"]["task"].update(events=[{"kind": 1}])),
        ("table", "task", "last", changing("edges.variances", lambda x: x - 1e6)),
        ("table", "task", "last", changing("samples.actions", lambda x: x[:, None] * 1.0)),
        ("tiles", "task", "last", lambda x, _: x["about"]["solution"].update(value_range=[1, 0])),
        ("fallback", "task", "last", changing("fallback.actions", lambda x: x + 6)),
        ("mixed", "task", "last", changing("samples.actions", lambda x: np.hstack([x, x]))),
        ("mixed", "state", "spaces 1", spaces_with(feature_parts={"cell": 9})),
        ("mixed", "state", "groups", spaces_with(stranger=1)),
        ("mixed", "state", "groups", spaces_with(last=1)),
        ("mixed", "state", "groups", spaces_with(last=7)),
        ("mixed", "state", "groups", spaces_with(last="x")),
    ],
)
def test_senseless_contents_are_refused(altered, file, kind, name, change):
    with pytest.raises(ww.WellwornError, match=DAMAGED):
        read(altered(file, kind, name, change))


def places(value, path=()):
    """The path to each part of some JSON, taking only the first item of a list."""
    keys = value if isinstance(value, dict) else [0] if isinstance(value, list) and value else []
    return [found for key in keys for found in [(*path, key), *places(value[key], (*path, key))]]


def setting(place, value):
    def change(record, _):
        holder = record["about"]
        for key in place[:-1]:
            holder = holder[key]
        holder[place[-1]] = copy.deepcopy(value)

    return change


def survives_odd_facts(altered, file, kind, name, use):
    """Whatever one fact is replaced by, the file either works or gives a WellwornError."""
    found = []
    altered(file, kind, name, lambda record, _: found.extend(places(record["about"])))
    assert found

    def work():
        odd = [None, "x", -1, 10**30, float("nan"), [[]], {}]
        for index, place in enumerate(found):
            for value in odd[index % 7], odd[(index + 3) % 7]:
                print(place, value, flush=True)
                with suppress(ww.WellwornError):
                    use(altered(file, kind, name, setting(place, value)))

    assert exit_code(started(work)) == 0


@pytest.mark.parametrize(("kind", "name"), [("task", "last"), ("state", "spaces"), ("state", "skills")])
def test_no_odd_fact_in_a_library_gives_a_crash(originals, altered, kind, name):
    def use(path):
        library = ww.Library(path, readonly=True)
        repr(library.skills)
        for method in "auto", "ilpss":
            ww.learn(room(1), library=library, method=method, representation="tiles", steps=20, seed=0)

    use(originals / "tiles")
    survives_odd_facts(altered, "tiles", kind, name, use)


def test_no_odd_fact_in_an_abstraction_gives_a_crash(altered):
    def use(path):
        str(ww.Library(path, readonly=True).abstraction("first"))

    survives_odd_facts(altered, "mixed", "abstraction", "first", use)


def test_a_damaged_library_is_not_merged(altered):
    library = library_of(own=solved(1))
    before = contents(library)
    for kind, name, array in ("task", "last", "weights"), ("abstraction", "first", "states"):
        with pytest.raises(ww.WellwornError, match=DAMAGED):
            library.merge(altered("mixed", kind, name, changing(array, SPOILERS["NaN"])))
        assert contents(library) == before


@pytest.mark.parametrize("kind", ["state", "lifetime"])
def test_no_odd_fact_in_a_comparison_gives_a_crash(originals, altered, kind):
    plan = ww.Comparison.load(originals / "comparison").results.plan
    name = "plan" if kind == "state" else plan.record_name("auto", 0)
    survives_odd_facts(altered, "comparison", kind, name, lambda path: repr(ww.Comparison.load(path)))


@pytest.mark.parametrize("name", ["steps", "return", "success", "visited"])
@pytest.mark.parametrize("how", ["extra axis", "no axis", "infinite"])
def test_senseless_arrays_in_a_comparison_are_refused(originals, altered, name, how):
    plan = ww.Comparison.load(originals / "comparison").results.plan
    path = altered("comparison", "lifetime", plan.record_name("auto", 0), changing(name, SPOILERS[how]))
    with pytest.raises(ww.WellwornError, match=DAMAGED):
        ww.Comparison.load(path)
