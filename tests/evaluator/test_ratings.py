from dataclasses import replace
from pathlib import Path

import krippendorff
import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from evaluator import (
    agreement,
    collect_ratings,
    compare,
    load_task,
    publish,
    rank,
    rating_report,
    score,
    write_sheets,
)
from evaluator.ratings.agreeing import LEVELS, cohen_kappa, krippendorff_alpha
from tests.build import jsonl, make_text_task, refusal, text_of, write

RUNS = {
    "Zebrafish": ["good 5\nshared 3", "=1+1 4", "fine 4"],
    "Mongoose": ["poor 1\nshared 3\nbad 2", "weak 2", "fine 4"],
}


def rated_task(unit="summary", metrics=("rouge1", "quality"), items=3, **keys):
    ratings = {"scale": [1, 5], "criteria": {"quality": "Is it any good?"}, "unit": unit}
    return make_text_task(
        ["good one", "one 4", "fine too"][:items], metrics, ratings=ratings, **keys
    )


def add_runs(runs=RUNS):
    for team, summaries in runs.items():
        write(f"runs/{team}.jsonl", jsonl(summaries))


def filled(path):
    """The sheet as an annotator fills it, with the digit that ends each text."""
    frame = pd.read_excel(path, engine="openpyxl") if path.suffix == ".xlsx" else pd.read_csv(path)
    return frame.assign(quality=frame["summary"].str[-1].astype(int))


def fill_all(sheets):
    for name, path in sheets.files.items():
        filled(path).to_csv(write(f"back/{name}.csv", ""), index=False)


def qualities(task):
    return {row.team: row.metrics["quality"] for row in rank(task).rows}


def test_the_mean_is_within_an_item_and_then_over_items():
    task = rated_task(items=2)
    add_runs({"A": ["a", "b"]})
    write("private/ratings.csv", "id,system,quality\ni0,A,5\ni0,A,5\ni0,A,5\ni1,A,1\ni1,A,\n")
    assert qualities(task) == {"A": 3} and score(task, "runs/A.jsonl").metrics["quality"] == 3


def test_a_rating_off_the_scale_is_refused_with_its_row():
    write("private/ratings.csv", "id,system,quality\ni0,A,4\ni1,A,5\ni2,A,0\n")
    assert 'line 4: quality is "0", which is not on the scale' in refusal(
        score, rated_task(), list("abc")
    )


def test_ratings_that_name_only_a_system_are_for_its_one_run():
    task = rated_task()
    add_runs({"A/1": list("abc"), "A/2": list("def")})
    write("private/ratings.csv", "id,system,quality\ni0,A,4\n")
    assert qualities(task) == {"A": None}
    write("private/ratings.csv", "id,system,run,quality\ni0,A,2,4\n")
    assert [row.metrics["quality"] for row in rank(task, per_team="all").rows] == [None, 4]


@pytest.mark.parametrize("format", ["xlsx", "csv"])
def test_sheets_are_blind_and_each_text_has_its_raters(format):
    add_runs()
    sheets = write_sheets(rated_task("snippet"), ["a", "b", "c"], raters=2, format=format)
    said = " ".join(map(text_of, sheets.files.values()))
    assert not [word for word in (*RUNS, "i0", "jsonl") if word in said] and "good one" in said
    rows = pd.concat(map(filled, sheets.files.values()))
    assert rows["code"].is_unique and rows["summary"].value_counts().tolist() == [2] * 7
    assert sheets.key.parent == Path("private") and "Zebrafish" in sheets.key.read_text()


def test_a_workbook_limits_its_cells_and_keeps_summaries_as_text():
    add_runs()
    sheet = openpyxl.load_workbook(write_sheets(rated_task(), ["a"]).files["a"])["Ratings"]
    [rule] = sheet.data_validations.dataValidation
    assert (rule.type, rule.formula1, rule.formula2, str(rule.sqref)) == (
        "whole",
        "1",
        "5",
        "D2:D6",
    )
    assert ("=1+1 4", "s") in [(cell.value, cell.data_type) for cell in sheet["C"]]


def test_the_order_is_shuffled_unless_a_seed_repeats_it():
    add_runs()
    orders = set()
    for _ in range(8):
        orders.add(
            tuple(filled(write_sheets(rated_task(), ["a"], format="csv").files["a"])["summary"])
        )
    assert len(orders) > 1
    seeded = []
    for out in ("x", "y"):
        Path("private/rating-key.csv").unlink()
        seeded.append(
            write_sheets(rated_task(), ["a"], format="csv", seed=1, out=out).files["a"].read_text()
        )
    assert seeded[0] == seeded[1]


def test_sheets_come_back_sorted_partly_filled_and_in_other_formats(run, run_json):
    task = rated_task("snippet")
    add_runs()
    run("evaluate ratings sheets --annotators 2")
    first, second = map(filled, sorted(Path("private/rating-sheets/round-1").iterdir()))
    second.loc[second["summary"] == "good 5", "quality"] = None
    second.loc[second["summary"] == "poor 1", "quality"] = 3
    first.sort_values("summary").to_csv("mine.txt", sep=";", encoding="utf-16", index=False)
    second.iloc[::-1, ::-1].assign(note="hm").to_excel("Copy of sheet.xlsx")
    assert "still missing" in run("evaluate ratings collect mine.txt").stderr
    found = run_json("evaluate ratings collect", "Copy of sheet.xlsx")
    wanted = {"Zebrafish": (4 + 4 + 4) / 3, "Mongoose": ((2 + 3 + 2) / 3 + 2 + 4) / 3}
    assert qualities(task) == pytest.approx(wanted)
    assert [(row["rated"], row["quality"]) for row in found["annotators"]] == [(7, 3), (6, 3)]
    assert [row["quality"] for row in found["distribution"]] == [1, 4, 3, 4, 1]
    run("evaluate ratings collect")  # The blank sheets as they were sent erase nothing.
    assert qualities(task) == pytest.approx(wanted)


def test_ratings_come_back_in_a_task_with_its_own_name_for_ids():
    add_runs()
    rated_task()
    write("gold.jsonl", Path("gold.jsonl").read_text().replace('"id"', '"Nr"'))
    task = replace(load_task(), columns=load_task().columns | {"id": ("Nr",)})
    fill_all(write_sheets(task, ["a"]))
    assert "Read 5 rated rows" in collect_ratings(task, ["back"])[0]
    assert all(qualities(task).values())


def test_a_changed_run_is_unrated_and_a_renamed_one_is_not(run, run_json):
    task = rated_task(metrics=["quality", "rouge1"])
    add_runs()
    fill_all(write_sheets(task, ["a"]))
    collect_ratings(task, ["back"])
    Path("runs/Zebrafish.jsonl").rename("runs/Zebra.jsonl")
    add_runs({"Mongoose": [*RUNS["Mongoose"][:2], "changed 5"]})
    board = run_json("evaluate leaderboard")
    rows = [(row["rank"], row["team"], row["metrics"]["quality"]) for row in board["rows"]]
    assert rows == [(1, "Zebra", pytest.approx(11 / 3)), (None, "Mongoose", None)]
    assert board["mean"]["quality"] == pytest.approx(11 / 3)
    assert "no ratings" in refusal(compare, task, "runs/Zebra.jsonl", "runs/Mongoose.jsonl")
    assert "unrated" in publish(rank(task), "site").read_text()
    for line in ("report --all", "analyze", "score runs/Mongoose.jsonl", "ratings report"):
        assert "without ratings" in run(f"evaluate {line}").stderr
    again = write_sheets(task, ["a"], per_team="all")
    assert again.lines == {"a": 1}
    fill_all(again)
    collect_ratings(task, ["back"])
    assert qualities(task) == pytest.approx({"Zebra": 11 / 3, "Mongoose": 3})


def test_an_empty_summary_has_the_lowest_rating():
    task = rated_task(unanswered="wrong")
    add_runs({"A": ["top 5", "", "top 5"]})
    fill_all(write_sheets(task, ["a"]))
    collect_ratings(task, ["back"])
    assert qualities(task) == {"A": pytest.approx(11 / 3)}


@pytest.mark.parametrize(
    ("slip", "cause"),
    [
        (lambda frame: frame.assign(quality=6), "not on the scale"),
        (lambda frame: frame.assign(code="zzz"), "not in the key"),
        (lambda frame: frame.drop(columns="code"), 'no column "code"'),
        (lambda frame: frame.assign(code=np.roll(frame["code"], 1)), "only some columns sorted"),
        (lambda frame: pd.concat([frame, frame.assign(quality=1)]), "other marks"),
    ],
)
def test_a_faulty_sheet_is_refused_and_nothing_is_written(slip, cause):
    task = rated_task()
    add_runs()
    slip(filled(write_sheets(task, ["a"]).files["a"])).to_csv("back.csv", index=False)
    assert cause in refusal(collect_ratings, task, ["back.csv"])
    assert not Path("private/ratings.csv").exists()


def test_sheets_never_replace_earlier_ones_or_lie_beside_the_key():
    add_runs()
    write_sheets(rated_task(), ["a"], out="sheets")
    assert "may be filled in" in refusal(write_sheets, load_task(), ["a"], out="sheets")
    assert "the key would lie" in refusal(write_sheets, load_task(), ["a"], out="private")


def test_correlations_are_those_of_the_scores():
    task = rated_task()
    add_runs({"A": ["good one", "one", "x"], "B": ["x", "one 4", "fine"]})
    marks = [5, 3, 1, 2, 4, 4]
    rows = (f"i{n % 3},{'AB'[n // 3]},{mark}\n" for n, mark in enumerate(marks))
    write("private/ratings.csv", "id,system,quality\n" + "".join(rows))
    by_summary = rating_report(task).to_dict()["correlation"][1]
    assert by_summary["pearson"] == pytest.approx(
        np.corrcoef([1, 2 / 3, 0, 0, 1, 2 / 3], marks)[0, 1]
    )


GRIDS = st.lists(
    st.lists(st.sampled_from([0, 1, 2, 5, np.nan]), min_size=3, max_size=3), min_size=2
)


@given(GRIDS.map(np.array), st.sampled_from(LEVELS))
def test_alpha_equals_the_krippendorff_packages(grid, level):
    ours = krippendorff_alpha(grid.astype(float), level)
    assume(ours is not None)
    assert ours == pytest.approx(krippendorff.alpha(grid.T, level_of_measurement=level), abs=1e-9)


@given(st.lists(st.tuples(st.integers(1, 4), st.integers(1, 4)), min_size=1).map(np.array))
def test_cohens_kappa_equals_scikit_learns(grid):
    assume(len(np.unique(grid)) > 1)
    assert cohen_kappa(grid.astype(float)) == pytest.approx(cohen_kappa_score(*grid.T))


def test_agreement_on_categories_and_where_it_is_undefined():
    found = agreement(write("t.csv", "unit,a,b\n1,yes,Yes\n2,no,no\n3,no,\n")).values
    assert found == {"alpha_nominal": 1, "cohen_kappa": 1, "fleiss_kappa": 1}
    assert set(agreement(write("t.csv", "unit,a,b\n1,3,3\n2,3,3\n")).values.values()) == {None}


def test_a_changed_run_does_not_fall_back_on_a_pilot_round():
    task = rated_task()
    add_runs()
    for items in (1, None):
        fill_all(write_sheets(task, ["a"], items=items))
        collect_ratings(task, ["back"])
    assert "every text has its ratings" in refusal(write_sheets, task, ["a"])
    for item in range(3):
        add_runs({"Mongoose": ["new" if n == item else t for n, t in enumerate(RUNS["Mongoose"])]})
        assert qualities(task) == {"Zebrafish": pytest.approx(11 / 3), "Mongoose": None}


def test_ratings_from_elsewhere_do_not_reward_empty_summaries_or_lose_rows():
    task = rated_task(unanswered="wrong")
    add_runs({"A": ["a", "", ""], "B": list("abc")})
    write("private/ratings.csv", "id,system,quality\ni0,A,5\ni0,B,4\ni1,B,4\ni0,C,1\n")
    assert qualities(task) == {"A": 3, "B": 4} and '"C", with no such run' in rank(task).notices[-1]
    write("private/ratings.csv", "id,system,quality\ni0,A,5\nI1,A,1\n")
    assert 'line 3: the task has no item "I1"' in refusal(rank, task)


def test_results_say_how_many_items_were_rated(run):
    task = rated_task()
    add_runs()
    fill_all(write_sheets(task, ["a"], items=2))
    collect_ratings(task, ["back"])
    for line in ("leaderboard", "report --team Mongoose", "score runs/Mongoose.jsonl"):
        assert "cover 2 of the 3 items" in run(f"evaluate {line}").output


def test_sheets_are_not_mixed_with_ratings_from_elsewhere():
    add_runs()
    write("private/ratings.csv", "id,system,quality\ni0,Mongoose,4\n")
    assert "Name a new file" in refusal(write_sheets, rated_task(), ["a"])
