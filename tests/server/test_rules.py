from datetime import UTC, datetime, timedelta

import pytest

from evaluator.server.rules import Extension, Left, Rules, check_quota, left
from tests.build import refusal
from tests.live import live_task

NOON = datetime(2027, 7, 2, 12, tzinfo=UTC)
TICK, DAY = timedelta(microseconds=1), timedelta(days=1)
EVALUATION = {"name": "evaluation", "closes": "2027-07-01 23:59 AoE"}
POST = {"name": "post", "official": False, "feedback": "own"}


def test_a_deadline_includes_all_of_its_last_second():
    rules = Rules(live_task(EVALUATION, POST))
    assert rules.open_phase(NOON - TICK).name == "evaluation"
    assert rules.open_phase(NOON).name == "post"
    message = refusal(rules.open_phase, NOON, "Evaluation")
    assert "closed after 2027-07-02 11:59:59 UTC" in message and '"post" is open' in message


def test_between_two_phases_the_next_opening_is_named():
    rules = Rules(live_task(EVALUATION, POST | {"opens": "2027-07-10 09:00 +02:00"}))
    assert '"post" opens at 2027-07-10 07:00:00 UTC' in refusal(rules.open_phase, NOON)


def test_a_phase_after_one_with_no_deadline_opens_at_its_release():
    task = live_task({"name": "evaluation"}, POST)
    assert "not open yet" in refusal(Rules(task).open_phase, NOON, "post")
    released = Rules(task, {"evaluation": NOON})
    assert [released.open_phase(at).name for at in (NOON - TICK, NOON)] == ["evaluation", "post"]


def test_of_two_open_phases_one_must_be_named():
    rules = Rules(live_task({"name": "practice"}, {"name": "final", "opens": "2027-01-01 UTC"}))
    assert "--phase" in refusal(rules.open_phase, NOON)
    assert rules.open_phase(NOON, "final").name == "final"


@pytest.mark.parametrize("official", [False, True])
def test_an_extension_delays_only_an_unofficial_phase(official):
    task = live_task(EVALUATION, POST | {"official": official})
    rules = Rules(task, extensions={"evaluation": Extension(NOON + DAY)})
    assert [phase.is_open(NOON) for phase in rules.phases] == [True, official]
    assert rules.open_phase(NOON + DAY).name == "post"


def test_total_and_daily_quotas_both_hold():
    [phase] = live_task({"name": "evaluation", "quota": 4, "daily_quota": 3}).phases
    assert left(phase, [NOON - DAY] * 3, NOON) == Left(1, 1)
    assert left(phase, [NOON] * 3, NOON) == Left(1, 0)
    assert "2027-07-03 00:00:00 UTC" in refusal(check_quota, phase, [NOON] * 3, NOON)
    assert "quota of 4 runs" in refusal(check_quota, phase, [NOON - DAY] * 4, NOON)


def phase(name, feedback, split=None, official=True):
    keys = {"name": name, "feedback": feedback, "official": official}
    return keys | ({"split": split} if split else {})


@pytest.mark.parametrize(
    ("phases", "released", "shown"),
    [
        ([phase("a", "board"), phase("b", "none")], "", ""),
        ([phase("a", "board"), phase("b", "none")], "b", "ab"),
        ([phase("a", "none"), phase("b", "own", official=False)], "", ""),
        ([phase("a", "none"), phase("b", "own", official=False)], "a", "ab"),
        ([phase("a", "none"), phase("b", "none", official=False)], "a", "a"),
        ([phase("a", "none", official=False), phase("b", "own")], "", ""),
        ([phase("a", "none"), phase("b", "none")], "a", ""),
        ([phase("a", "board", "public"), phase("b", "none", "private")], "", "a"),
        ([phase("a", "board", "Private"), phase("b", "none", "private")], "", ""),
        ([phase("a", "board"), phase("b", "none", "private")], "", ""),
        ([phase("a", "board", "public"), phase("b", "none")], "", ""),
    ],
)
def test_no_phase_shows_scores_on_the_gold_of_an_unreleased_blind_one(phases, released, shown):
    rules = Rules(live_task(*phases), dict.fromkeys(released, NOON))
    assert "".join(phase.name for phase in rules.phases if rules.shows_scores(phase)) == shown
