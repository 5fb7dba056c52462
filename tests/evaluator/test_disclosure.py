"""Reports and the site hold nothing beyond what the organizer chose."""

import json
from pathlib import Path

import pytest

from evaluator import Entry, load_task, publish, rank, report, write_reports
from evaluator.tables import FORMATS
from tests.build import make_field, make_task, refusal, table, text_of, write

TEAMS = ["Zebrafish", "Mongoose", "Aardvark", "Pangolin"]


def everything_in(folder):
    files = [path for path in Path(folder).rglob("*") if path.is_file()]
    return " ".join(f"{path} {text_of(path)}" for path in files).casefold()


@pytest.fixture
def board():
    make_field(TEAMS)
    write("runs/Wombat.csv", table("q"))
    return rank(load_task())


def said_to(team, board, mode):
    for format, extension in FORMATS.items():
        write(f"said/report{extension}", report(board, team, disclose=mode).to_bytes(format))
    return everything_in("said")


@pytest.mark.parametrize("mode", ["pseudonyms", "own"])
def test_a_report_names_no_other_team_run_or_method(mode, board):
    said = said_to("Mongoose", board, mode)
    assert "method of mongoose" in said
    others = ["zebrafish", "aardvark", "pangolin", "wombat", "file0", "file2", "file3"]
    assert not [word for word in others if word in said]
    assert ("0.95" in said) == ("team 1" in said) == (mode == "pseudonyms")


def test_an_own_report_holds_no_rank_and_no_other_score(board):
    data = report(board, "Pangolin", disclose="own").to_dict()
    assert "rank" not in json.dumps(data) and "rows" not in data
    assert (data["mean"], data["median"]) == (board.mean, board.median)
    assert "0.8333" not in said_to("Pangolin", board, "own")


def test_names_is_the_default_and_the_task_may_say_otherwise(run):
    make_field(TEAMS)
    assert "Zebrafish" in run("evaluate report --team mongoose").stdout
    make_field(TEAMS, disclose="own")
    assert "Zebrafish" not in run("evaluate report --team Mongoose").stdout
    assert 'Did you mean "Mongoose"' in run("evaluate report --team Mongose", status=1).stderr


def test_pseudonyms_keep_each_row_with_its_own_statistics():
    task = make_task("x" * 30 + "y" * 30, metrics=["accuracy", "macro_f1"])
    runs = {"A": list("x" * 60), "B": list("xy" * 30), "C": list("x" * 42 + "y" * 18)}
    board = rank(task, runs)
    seen = report(board, "C", disclose="pseudonyms").board
    # A and B tie, and the alphabet must not decide which of them is Team 2.
    assert [row.metrics for row in seen.rows] == [board.rows[n].metrics for n in (0, 2, 1)]
    assert seen.wins.p_values[0].tolist() == board.wins.p_values[0, [0, 2, 1]].tolist()
    assert [row.team for row in seen.rows] == ["C", "Team 2", "Team 3"]


def test_a_team_that_also_has_a_baseline_is_hidden_there_too():
    runs = [
        Entry("Zebrafish", "a", list("xxyy")),
        Entry("Zebrafish", "b", list("xxxx"), baseline=True),
        Entry("Hosts", "floor", list("yyyy"), baseline=True),
    ]
    publish(rank(make_task(), runs), "site", disclose="pseudonyms")
    assert "zebrafish" not in everything_in("site") and "hosts" in everything_in("site")


def test_each_team_gets_one_private_report(board, run):
    run("evaluate report --all --disclose own")
    reports = {path.stem: path.read_text() for path in Path("private/reports").glob("*.md")}
    assert set(reports) == {team.lower() for team in [*TEAMS, "Wombat"]}
    assert 'label "q"' in reports["wombat"] and "Wombat" not in reports["aardvark"]


def test_a_reason_that_could_tell_scored_ids_is_withheld():
    task = make_task("xy", ids=["scored-1", "scored-2"], test=False)
    board = rank(task, {"A": {"scored-1": "x"}, "B": ["x", "y"]})
    assert "scored-2" in board.refused[0].reason and "scored-2" not in said_to("A", board, "names")


@pytest.mark.parametrize("per_team", ["best", "all"])
def test_a_stricter_site_leaves_nothing_of_the_earlier_one(per_team, board):
    board = rank(load_task(), per_team=per_team)
    publish(board, "site")
    write("site/CNAME", "example.org")
    assert "zebrafish" in text_of(Path("site/downloads/intervals.pdf")).lower()
    publish(board, "site", disclose="pseudonyms")
    said = everything_in("site")
    assert not [word for word in (*TEAMS, "wombat", "file0", "method of") if word.lower() in said]
    publish(board, "site", disclose="own")
    said = everything_in("site")
    assert "team 1" not in said and "0.9500" not in said and "0.7750" in said
    assert Path("site/CNAME").exists()


def test_the_site_holds_no_id_and_no_count_of_the_gold():
    ids = [f"secret{n}" for n in range(3_000)]
    task = make_task("x" * 1_789 + "y" * 1_211, ids=ids, decoys=["secret-decoy"])
    answers = dict.fromkeys([*ids, "secret-decoy"], "x")
    publish(rank(task, {"A": answers, "B": {"secret0": "x"}}), "site")
    said = everything_in("site")
    assert not [
        word for word in ("secret", "1,789", " 1789", ",1789", ">1789", "support") if word in said
    ]


def test_private_files_never_share_a_folder_with_the_site(board):
    assert "task.yaml" in refusal(publish, board, ".")
    write_reports(board, "out/reports")
    assert "private reports" in refusal(publish, board, "out")
    publish(board, "site")
    assert "holds the site" in refusal(write_reports, board, "site/reports")
    write("mine/index.html", "my own page")
    assert "index.html" in refusal(publish, board, "mine")


def test_no_other_command_writes_into_the_site(board, run):
    publish(board, "site")
    assert "public" in run("evaluate analyze --out site/analysis.html", status=1).stderr


def test_a_changed_report_is_not_removed(board):
    path = write_reports(board, "reports")["Mongoose"]
    path.write_text("my note")
    assert "mongoose.md" in refusal(write_reports, board, "reports", format="latex")


def test_a_file_never_passes_to_a_team_of_a_similar_name():
    runs = {"a-b": list("xxyy"), "A B": list("xxxx")}
    first = write_reports(rank(make_task(), {"a-b": runs["a-b"]}), "reports")
    assert first["a-b"] not in write_reports(rank(make_task(), runs), "reports").values()
