import csv
import re

import pytest
from experiments.toys import levers, scripted

import wellworn as ww

HEADER = "arm,seed,task,steps,return"
ROWS = [
    (
        arm,
        seed,
        task,
        1000 * episode,
        1500.5 if episode > (1 if (arm, task) == ("tuned", "wet") else 3) else 0.5,
    )
    for arm in ("tuned", "scratch")
    for seed in range(3)
    for task in ("dry", "wet")
    for episode in range(1, 6)
]
CLEAN = "\n".join([HEADER, *(",".join(map(str, row)) for row in ROWS)]) + "\n"


def read(tmp_path, text, **keywords):
    path = tmp_path / "curves.csv"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return ww.Comparison.from_csv(path, **keywords)


def with_steps(steps):
    return "\n".join([HEADER, *(f"{a},{s},{t},{steps(t, n)},{r}" for a, s, t, n, r in ROWS)])


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", ";").replace(".", ",").replace("000;", ".000;").replace("1500", "1.500"),
        CLEAN.replace("1500.5", '"1,500.50"'),
        CLEAN.replace(",", "\t"),
        "Runs of May,,,,\n\n" + CLEAN.replace("\n", ",\n,,,,\n"),
        CLEAN.replace(HEADER, " Method , Seed,TASK,Step,Return").replace("scratch", "Scratch"),
        CLEAN.replace("000,", "000.0,").replace("\nscratch,0,dry,1000", f"\n{HEADER}\nscratch,0,dry,1000"),
        with_steps(lambda task, steps: 1000),
        with_steps(lambda task, steps: steps + 5000 * (task == "wet")),
    ],
    ids=range(11),
)
def test_curves_give_the_figures_worked_out_by_hand(tmp_path, text):
    found = read(tmp_path, text)
    assert found.verdicts == {"tuned": "helped"}
    assert (found.table["tuned"]["regret"], found.table["tuned"]["regret_ratio"]) == pytest.approx((300, 3))
    assert found.table["tuned"]["steps_to_threshold"] == 2000


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("return", "score"), "no column called 'return'"),
        (HEADER, "no row below its header"),
        (CLEAN.replace("0.5", "#N/A", 1), "line 2: the return '#N/A' is not a finite number"),
        (CLEAN.replace("0.5", "nan", 1), "line 2: the return 'nan'"),
        (CLEAN.replace("0.5", "", 1), "line 2: it has no return"),
        (CLEAN.replace("0.5", "0,5", 1), "line 2: it has more cells than the header"),
        (CLEAN.replace(",", ";").replace("1500.5", "1,500").replace("0.5", "0"), "may be 1500 or 1.5"),
        (CLEAN.replace("scratch", "cold"), "with scratch="),
        (CLEAN.replace("tuned,2,wet", "tuned,3,wet"), "no row for 'scratch', seed 3"),
        (CLEAN.replace("dry", "wet"), "only the task 'wet'"),
        (CLEAN.replace("2000", "9000", 1), "cumulative=True"),
        (CLEAN.replace("1000", "10.5", 1), "line 2: steps is 10.5"),
        (CLEAN[: CLEAN.rindex("scratch,2,wet,2000")], "ends after 1,000 steps"),
        (CLEAN.encode("utf-16"), "name its encoding"),
    ],
    ids=range(14),
)
def test_what_is_wrong_or_ambiguous_names_its_place_and_remedy(tmp_path, text, message):
    with pytest.raises(ww.WellwornError, match=re.escape(message)):
        read(tmp_path, text)


def test_options_settle_what_the_file_leaves_open(tmp_path):
    backwards = [HEADER, *(",".join(map(str, row)) for row in sorted(ROWS, key=lambda row: -row[3]))]
    text = "\n".join(backwards).replace("scratch", "à froid").encode("cp1252")
    found = read(
        tmp_path, text, cumulative=True, scratch="à froid", encoding="cp1252", steps=4000, best=1500.5
    )
    assert [row["regret"] for row in found.table.values()] == pytest.approx([1125, 375])
    assert "running totals" in found.report(tmp_path / "page.html").read_text(encoding="utf-8")


def test_our_own_episodes_read_back_with_the_same_regret(tmp_path):
    ran = ww.compare(levers(1.0), train=scripted((1, 1), (2, 2)), steps=50, seeds=3, jobs=1)
    logged = ww.Comparison.from_csv(ran.to_csv(tmp_path / "episodes.csv", "episodes"))
    assert logged.table["transfer"]["regret_ratio"] == pytest.approx(ran.table["transfer"]["regret_ratio"])


def test_names_stay_text(tmp_path):
    found = read(tmp_path, CLEAN.replace("tuned", "=<i>$x^$"))
    assert "<i>" not in found.report(tmp_path / "page.html").read_text(encoding="utf-8")
    with found.to_csv(tmp_path / "table.csv").open(encoding="utf-8-sig") as file:
        assert [row["method"] for row in csv.DictReader(file)] == ["scratch", "'=<i>$x^$"]
