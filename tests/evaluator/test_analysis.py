import numpy as np
import pytest
from sklearn.metrics import f1_score

from evaluator import analyze, load_task
from tests.build import make_task, refusal, table, write


def test_each_slice_is_scored_as_a_test_set_of_its_own():
    rng = np.random.default_rng(0)
    gold, run = rng.choice(list("xyz"), (2, 80))
    topics, years = np.where(gold == "z", "zoo", rng.choice(["art", "zoo"], 80)), np.arange(80)
    make_task(gold.tolist(), "xyz")
    rows = [f"{'a' * (n + 1)},{topics[n]},{years[n]}" for n in range(80)]
    write("test.csv", table(rows[::-1], [f"i{n}" for n in range(80)][::-1], "id,text,topic,year"))
    found = analyze(load_task(), {"A": run}).to_dict()
    assert "by-year" not in found
    found |= analyze(load_task(), {"A": run}, by=["Year"]).to_dict()
    assert found["by-topic"][0]["team"] == "A"
    run = run[::-1]  # A list answers in the test file's order.
    for key, name, part in [
        ("by-topic", "art", topics == "art"),
        ("by-length", "21 to 40", years // 20 == 1),
        ("by-Year", "60 to 79", years >= 60),
    ]:
        wanted = f1_score(gold[part], run[part], labels=np.unique(gold[part]), average="macro")
        assert found[key][0][f"macro_f1 {name}"] == pytest.approx(wanted)
    assert 'Did you mean "topic"' in refusal(analyze, load_task(), {"A": run}, by=["topics"])


def test_hard_items_and_items_that_the_teams_agree_are_wrong():
    runs = {"A": "xyyx", "B": "xyzx", "C": "xyyy", "D": "xyzx", "E": "xyyx"}
    found = analyze(make_task("xxxx", "xyz"), {t: list(r) for t, r in runs.items()}).to_dict()
    assert [(row["id"], row["right"]) for row in found["hardest"]] == [
        ("i2", 0),
        ("i1", 0),
        ("i3", 4),
    ]
    assert [(row["id"], row["rival"], row["votes"]) for row in found["doubted"]] == [("i1", "y", 5)]


@pytest.mark.parametrize(
    ("kind", "gold", "runs"),
    [
        ("single-label", "xxxx", ["yxxx", "xyxx", "xxyx"]),
        ("single-label", "xxxx", ["xxxy", "yyxx", "zzxx"]),
        ("multi-label", ["x y", "z"], [["x", "z"], ["y", "z"], ["x y z", "z"]]),
    ],
)
def test_the_vote_of_the_top_teams(kind, gold, runs):
    task = make_task(gold, "xyz", kind=kind, metrics=["accuracy"])
    best, vote = analyze(task, dict(zip("ABC", map(list, runs), strict=True))).to_dict()["vote"]
    assert best["accuracy"] < vote["accuracy"] == 1


def test_runs_are_alike_by_their_errors_and_not_by_being_right():
    rng = np.random.default_rng(0)
    gold = rng.choice(list("xyz"), 2_000)

    def run(skill):
        return np.where(rng.random(2_000) < skill, gold, rng.choice(list("xyz"), 2_000))

    original = run(0.6)
    copy = np.where(np.arange(2_000) < 10, "x", original)
    runs = {"A": original, "B": copy, "C": run(0.99), "D": run(0.99), "E": gold, "F": gold}
    alike = analyze(make_task(gold.tolist(), "xyz"), runs).to_dict()["alike"]
    assert [(row["a"], row["b"]) for row in alike] == [("A", "B")]
