"""Raters hear at once that there is no work for them, and why."""

import pytest
from studies import outputs_table
from visitors import arrive, enter, let_time_pass, log_in, overview, press

on_either_database = pytest.mark.usefixtures("either_database")


def pause(study):
    press(log_in(study), "/owner/pause", paused="yes")


def knowing(study, name, group):
    """A rater who has consented, and ticked one group at screening."""
    rater = arrive(study, name)
    rater.submit()
    rater.submit(known=[rater.page.xpath("//input[@name='known']/@value")[group]])
    return rater


@on_either_database
def test_a_latecomer_to_a_full_study_is_told_before_consent(new_study):
    study = new_study(outputs_table(1), raters=1)
    enter(study, "first").finish()

    assert "has all the ratings that it needs" in arrive(study, "late").text


@on_either_database
def test_someone_who_finds_the_rest_with_others_is_told_so_and_can_come_back(new_study):
    study = new_study(outputs_table(1), raters=1)
    holder, late = enter(study, "holder"), arrive(study, "late")
    assert "with other raters just now" in late.text

    holder.submit(skip="1", reason="No time.")
    late.open()

    assert late.step == "consent"


def test_someone_whose_groups_are_full_is_told_before_the_practice(new_study):
    study = new_study(outputs_table(2), raters=1, checks={"every": 0, "min_seconds_per_output": 0})
    for name in ("first", "second"):
        rater = knowing(study, name, 0)
        step = rater.step
        rater.finish()

    assert step == "done" and "no more items for you" in rater.text


@on_either_database
def test_a_latecomer_is_let_in_for_an_item_that_was_abandoned(new_study):
    study = new_study(outputs_table(1), raters=1)
    enter(study, "holder")
    let_time_pass(24 * 60)

    assert arrive(study, "late").step == "consent"


@on_either_database
def test_nobody_is_told_to_come_back_for_an_item_that_they_have_rated(new_study):
    study = new_study(outputs_table(1), raters=2)
    enter(study, "holder")

    assert "no more items for you" in enter(study, "ann").finish().text


@on_either_database
@pytest.mark.parametrize(("group", "ending"), [(0, "with other raters just now"), (1, "no more items for you")])
def test_only_held_items_of_a_known_group_are_worth_coming_back_for(new_study, group, ending):
    study = new_study(outputs_table(2), raters=1, checks={"every": 0, "min_seconds_per_output": 0})
    knowing(study, "holder", 0).begin()

    assert ending in knowing(study, "ann", group).finish().text


def test_the_last_page_names_the_cap(new_study):
    study = new_study(raters={"max_items": 1})
    assert "as many items as the study takes from one person" in enter(study, "ann").finish().text


def test_the_last_page_names_a_failed_practice(new_study):
    rater = arrive(new_study(checks=True, screening={"ask": False}), "ann")
    rater.submit()
    rater.submit()
    for _ in range(2):
        rater.rate(lambda *_: 5)

    assert "The practice item was not rated as we expected" in rater.text


def test_the_last_page_keeps_its_code_during_a_pause(new_study):
    study = new_study()
    rater = enter(study, "ann").finish()
    code = rater.code
    pause(study)
    rater.open()

    assert rater.code == code


def test_someone_who_is_halfway_sees_the_pause_and_a_way_to_try_again(new_study):
    study = new_study()
    rater = enter(study, "ann")
    pause(study)
    rater.rate()

    assert not rater.code and rater.link.endswith(rater.page.xpath("string(//main//a/@href)"))


def test_ticking_nothing_at_screening_asks_again(new_study):
    rater = arrive(new_study(checks=True), "ann")
    rater.submit()
    rater.submit()
    assert rater.step == "screening" and "Please tick at least one" in rater.text

    rater.submit(none="yes")

    assert "needs raters who know at least one" in rater.text


def test_a_comment_survives_a_skip(new_study):
    study = new_study()
    enter(study, "ann").submit(skip="1", reason="Not my language.", comment="It looks like Dutch.")

    assert "Not my language. / It looks like Dutch." in overview(log_in(study))
