import json

import pandas as pd
import pytest

from evalkit import InputError, power, read_ratings

PAIR = "item,rater,system_a,system_b,winner\n"
SEVEN_RANKINGS = "item,rater,system,rank\n" + "".join(f"{item},r,p,2\n{item},r,q,1\n" for item in range(7))


def places(frame):
    """For each page, the place of each system."""
    pages = frame.groupby(["criterion", "page"], sort=False)
    return [dict(zip(rows["system"], rows["score"], strict=True)) for _, rows in pages]


@pytest.mark.parametrize(
    "text",
    [
        PAIR + "1,r,p,q,b\n2,r,p,q,tie\n",
        PAIR + "1,r,p,q,Q\n2,r,p,q,Draw\n",
        PAIR + "1,r,p,q,2\n2,r,p,q,same\n",
        PAIR + "1,r,p,q,Response B is better\n2,r,p,q,Both are bad\n",
        "question_id,judge,model_a,model_b,winner,turn\n1,r,p,q,model_b,1\n2,r,p,q,tie (bothbad),2\n",
        "id,prompt,model_a,model_b,winner_model_a,winner_model_b,winner_tie\n7,1,p,q,0,1,0\n8,2,p,q,0,0,1\n",
        "left,right,winner\np,q,right\np,q,tie\n",
        "xs,ys,winner\np,q,Winner.Y\np,q,Winner.Draw\n",
        "item,rater,model_x,model_y,left,right,winner\n1,r,9,3,p,q,right\n2,r,9,3,p,q,tie\n",
        "item,rater,model_a,model_b,left,right,winner\n1,r,q,p,p,q,right\n2,r,q,p,p,q,tie\n",
        "item,rater,system_b,system_a,judgment\n1,r,q,p,B\n2,r,q,p,=\n",
        "WorkerId,Input.item,Input.algoA,Input.algoB,Input.gold,Answer.pick,Answer.age\nr,1,p,q,A,B,3\nr,2,p,q,A,tie,3\n",
    ],
)
def test_a_preference_is_a_row_for_each_side_with_its_place(file_with, text):
    frame = read_ratings(file_with(text))

    assert places(frame) == [{"p": 2, "q": 1}, {"p": 1, "q": 1}]
    assert frame["position"].tolist() == [1, 2, 1, 2]
    assert set(frame["answer_type"] + " " + frame["direction"]) == {"preference lower"}


@pytest.mark.parametrize(
    "text", ["item,rater,winner,loser\n1,r,q,p\n", "item,rater,model,opponent,outcome\n1,r,p,q,loss\n"]
)
def test_a_file_that_does_not_tell_the_sides_has_no_position(file_with, text):
    frame = read_ratings(file_with(text))

    assert places(frame) == [{"p": 2, "q": 1}]
    assert "position" not in frame


def test_a_choice_of_the_worse_puts_the_other_first(file_with):
    assert places(read_ratings(file_with("item,rater,sys1,sys2,worse\n1,r,p,q,p\n"))) == [{"p": 2, "q": 1}]


@pytest.mark.parametrize(("role", "place"), [("best", 1), ("worst", 2)])
def test_a_mapping_says_whether_the_one_chosen_is_better(file_with, role, place):
    path = file_with("item,rater,criterion,left,right,choice\n1,r,toxicity,p,q,left\n")

    assert places(read_ratings(path, columns={role: "choice"}))[0]["p"] == place


def test_ranks_beside_scores_leave_no_criterion_out(file_with):
    frame = read_ratings(file_with("item,rater,system,rank,tone\n1,r,p,2,3\n1,r,q,1,5\n"))

    assert set(frame["criterion"]) == {"rank", "tone"}


def test_a_direction_for_a_misspelt_criterion_stops(file_with):
    with pytest.raises(InputError, match="no criterion rnak"):
        read_ratings(file_with("item,rater,system,rank\n1,r,p,2\n1,r,q,1\n"), higher_is_better=["rnak"])


def test_columns_of_any_name_can_be_mapped(file_with):
    path = file_with("item,rater,old,new,which\n1,r,p,q,B\n")

    frame = read_ratings(path, columns={"system_a": "old", "system_b": "new", "winner": "which"})

    assert places(frame) == [{"p": 2, "q": 1}]


def test_each_answer_column_of_sides_is_a_criterion(file_with):
    path = file_with("WorkerId,Input.item,Input.sys1,Input.sys2,Answer.tone,Answer.facts\nr,1,p,q,A,B\n")

    frame = read_ratings(path)

    assert frame["criterion"][frame["score"] == 1].tolist() == ["tone", "facts"]
    assert places(frame) == [{"p": 1, "q": 2}, {"p": 2, "q": 1}]


def test_a_rejected_assignment_excludes_its_whole_page(file_with):
    path = file_with(
        "WorkerId,AssignmentStatus,item,left,right,Answer.better\nr,Rejected,1,p,q,A\ns,Approved,1,p,q,A\n"
    )

    assert read_ratings(path)["excluded"].tolist() == ["rejected", "rejected", "", ""]


def test_one_side_given_as_the_system_does_not_hide_the_preference(file_with):
    path = file_with("item,rater,left,right,winner,sure\n1,r,p,q,right,4\n")

    assert places(read_ratings(path, columns={"system": "left"})) == [{"p": 2, "q": 1}]


def test_a_side_question_is_not_analysed_as_one_side_s_score(file_with):
    with pytest.raises(InputError, match="several outputs a row"):
        read_ratings(file_with(PAIR[:-1] + ",sure\n1,r,p,q,a,4\n"), columns={"system": "system_a", "score": "sure"})


@pytest.mark.parametrize("answers", [(0, 1), (1, 1), (0, 1, 2), (1, 2, 3), (-1, 1)])
def test_numbers_that_may_mean_either_side_stop(file_with, answers):
    path = file_with(PAIR + "".join(f"{item},r,p,q,{answer}\n" for item, answer in enumerate(answers)))

    with pytest.raises(InputError, match=r"row 2: .* does not say which side .* --choice"):
        read_ratings(path)


def test_choices_say_what_numbers_mean(file_with):
    path = file_with(PAIR + "1,r,p,q,0\n2,r,p,q,1.0\n3,r,p,q,2\n")

    frame = read_ratings(path, choices={"0": "b", "1": "a", "2": "tie"})

    assert places(frame) == [{"p": 2, "q": 1}, {"p": 1, "q": 2}, {"p": 1, "q": 1}]


def test_a_winner_that_may_be_a_name_or_a_side_stops(file_with):
    with pytest.raises(InputError, match=r"row 3: .* name or a side"):
        read_ratings(file_with(PAIR + "1,r,A,B,A\n2,r,B,A,A\n"))


@pytest.mark.parametrize(("meaning", "winner"), [("name", "A"), ("a", "B")])
def test_a_choice_says_whether_a_winner_is_a_name_or_a_side(file_with, meaning, winner):
    frame = read_ratings(file_with(PAIR + "2,r,B,A,A\n"), choices={"A": meaning})

    assert frame["system"][frame["score"] == 1].tolist() == [winner]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PAIR + "1,r,p,q,z\n2,r,p,z,z\n", "row 2: winner 'z' is not among the systems"),
        ("item,rater,left,right,more_toxic\n1,r,p,q,left\n", "--column worst=more_toxic"),
        ("item,rater,criterion,left,right,choice\n1,r,toxicity,p,q,left\n", "the better or the worse"),
        ("item,rater,model_a,model_b,top,rating\n1,r,p,q,B,4\n", "--column winner=NAME"),
        ("item,rater,system,best,worst\n1,r,p,1,0\n1,r,q,1,0\n", "no one best and one worst"),
        ("item,rater,system,best,worst\n1,r,p,n/a,0\n1,r,q,0,1\n", "row 2: 'n/a' is not 1 or 0"),
        (PAIR + "1,r,p,,a\n", "row 2: system_b is empty"),
        (PAIR + "1,r,p,p,a\n2,r,q,q,b\n", "compared with itself"),
        (PAIR[:-1] + ",swapped\n1,r,p,q,left,0\n2,r,p,q,left,1\n", "the other way round"),
        ("who,left,right,winner\nr,p,q,left\nr,p,q,left\ns,p,q,left\n", "no column for item.* among who"),
        ("item,rater,response_a,response_b,winner\n1,r,Hi,Ho,a\n", "--column system_a=NAME"),
        ("item,model_a,model_b,winner_model_a,winner_model_b\n1,p,q,1,1\n", "no one winner"),
        ("item,rater,sys1,sys2,sys3,best,worst\n1,r,p,q,s,q,q\n", "both best and worst"),
        ("item,rater,sys1,sys2,sys3,rank1,rank2,rank3\n1,r,p,q,p,1,2,3\n", "'p' is on one page twice"),
        ("item,rater,system,rank\n1,r,p,1\n1,r,q,2\n1,r,p,2\n1,r,q,1\n", "row 4: .* column called page"),
        ("item,rater,sys1,sys2,rank1,rank2\n1,r,p,q,5,3\n", "not clear that the lowest is best"),
        (SEVEN_RANKINGS + "Total,,,21\n", "row 16: system is empty.* totals"),
        (
            "item,rater,sys1,sys2,rank1,rank2\n1,r,p,q,1,2\n2,r,p,q,2,1\nTotal,,,,3,3\n",
            "row 4: system is empty.* totals",
        ),
        (
            "item,rater,criterion,system_b,winner\n1,r,tone,q,a\n",
            "no column for system.* system_a, system_b and winner",
        ),
    ],
)
def test_a_comparison_that_is_in_doubt_stops(file_with, text, message):
    with pytest.raises(InputError, match=message):
        read_ratings(file_with(text))


def test_a_direction_cannot_be_given_for_choices(file_with):
    with pytest.raises(InputError, match="the one chosen counts as better"):
        read_ratings(file_with(PAIR + "1,r,p,q,a\n"), lower_is_better=["preference"])


@pytest.mark.parametrize(("row", "warning"), [("3,r,p,p,a", "with itself"), ("3,r,p,q,", "no answer")])
def test_a_vote_that_says_nothing_is_left_out_with_a_warning(file_with, row, warning):
    frame = read_ratings(file_with(f"{PAIR}1,r,p,q,a\n2,r,p,q,a\n{row}\n"))

    assert set(frame["item"]) == {"1", "2"}
    assert warning in frame.attrs["warnings"][0]


@pytest.mark.parametrize(("keep", "counted"), [((), 6), (["first"], 4)])
def test_only_the_same_systems_make_a_repeat(file_with, keep, counted):
    frame = read_ratings(file_with(PAIR + "1,r,p,q,a\n1,r,p,s,a\n1,r,q,p,a\n"), keep=keep)

    assert (frame["excluded"] == "").sum() == counted


def test_votes_without_raters_are_read_with_a_warning(file_with):
    frame = read_ratings(file_with("item,left,right,winner\n1,p,q,left\n1,p,q,left\n"))

    assert frame["rater"].nunique() == 2
    assert "intervals are too narrow" in frame.attrs["warnings"][0]


def test_arena_s_conversations_give_the_outputs(file_with):
    def conversation(answer):
        return [{"role": "user", "content": "Why?"}, {"role": "assistant", "content": answer}]

    vote = {"question_id": 1, "judge": "r", "model_a": "p", "model_b": "q", "winner": "model_a"}
    vote |= {"conversation_a": conversation("Because."), "conversation_b": conversation("No.")}

    assert read_ratings(file_with(json.dumps(vote), "arena.jsonl"))["output"].tolist() == ["Because.", "No."]


@pytest.mark.parametrize(
    "text",
    [
        "item,rater,sys1,sys2,sys3,sys4,best,worst\n1,r,p,q,s,t,s,p\n",
        "item,rater,sys1,sys2,sys3,sys4,best,worst\n1,r,p,q,s,t,3,1\n",
        "item,rater,model_a,model_b,model_c,model_d,best,worst\n1,r,p,q,s,t,C,A\n",
        "item,rater,systems,best,worst\n1,r,p|q|s|t,s,p\n",
        "item,rater,shown,best,worst\n1,r,\"['p', 'q', 's', 't']\",s,p\n",
        "item,rater,system,best,worst\n1,r,p,0,1\n1,r,q,0,0\n1,r,s,1,0\n1,r,t,,\n",
        "item,rater,Item1,Item2,Item3,Item4,Item5,BestItem,WorstItem\n1,r,p,q,s,t,,s,p\n",
    ],
)
def test_best_is_first_worst_is_last_and_the_rest_tie(file_with, text):
    frame = read_ratings(file_with(text))

    assert places(frame) == [{"p": 4, "q": 2, "s": 1, "t": 2}]
    assert set(frame["answer_type"]) == {"best-worst"}


def test_systems_called_by_letters_are_picked_by_name_from_numbered_slots(file_with):
    path = file_with("item,rater,sys1,sys2,sys3,best,worst\n1,r,c,a,b,a,c\n")

    assert places(read_ratings(path)) == [{"c": 3, "a": 1, "b": 2}]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("item,rater,system,rank\n1,r,p,2\n1,r,q,1\n1,r,s,2\n", {}),
        ("item,rater,system,rank\n1,r,p,1\n1,r,q,0\n1,r,s,1\n", {}),
        ("item,rater,system,rank\n1,r,p,1\n1,r,q,3\n1,r,s,1\n", {"higher_is_better": ["rank"]}),
        ('item,rater,system,"rank (1 = worst, 3 = best)"\n1,r,p,1\n1,r,q,3\n1,r,s,1\n', {}),
        ("item,rater,system,rank\n1,r,p,2nd\n1,r,q,1st\n1,r,s,2nd\n", {}),
        ("item,rater,system,order\n1,r,p,2\n1,r,q,1\n1,r,s,2\n", {"columns": {"rank": "order"}}),
        ("item,rater,sys1,sys2,sys3,rank1,rank2,rank3\n1,r,p,q,s,2,1,2\n", {}),
        ("item,rater,m1,m2,m3,o1,o2,o3\n1,r,p,q,s,2,1,2\n", {"columns": {"system": "m{n}", "rank": "o{n}"}}),
        (
            "srcIndex,judgeId,system1Id,system2Id,system3Id,system4Id,system1rank,system2rank,system3rank,system4rank\n"
            "1,r,p,q,s,t,2,1,2,-1\n",
            {},
        ),
        (
            "srcIndex,judgeID,system1Id,system1rank,system2Id,system2rank,rankingID\n"
            "1,r,p,2,q,1,7\n1,r,p,2,s,2,7\n1,r,q,1,s,2,7\n",
            {},
        ),
    ],
)
def test_a_ranking_is_one_page_of_places(file_with, text, options):
    frame = read_ratings(file_with(text), **options)

    assert places(frame) == [{"p": 2, "q": 1, "s": 2}]
    assert set(frame["answer_type"] + " " + frame["direction"]) == {"ranking lower"}


def test_page_numbers_that_start_again_for_each_rater_are_told_apart(file_with):
    path = file_with("item,rater,page,system,rank\n1,r,1,p,1\n1,r,1,q,2\n1,s,1,p,2\n1,s,1,q,1\n")

    assert places(read_ratings(path)) == [{"p": 1, "q": 2}, {"p": 2, "q": 1}]


@pytest.mark.parametrize(("second", "criteria"), [("FRENCH", {"rank"}), ("Czech", {"french-english", "czech-english"})])
def test_each_of_wmt_s_language_pairs_is_a_criterion(file_with, second, criteria):
    header = "srclang,trglang,srcIndex,judgeId,system1Id,system2Id,system1rank,system2rank\n"

    frame = read_ratings(file_with(f"{header}French,English,1,r,p,q,1,2\n{second},English,2,r,p,q,1,2\n"))

    assert set(frame["criterion"]) == criteria


def test_a_table_of_places_reads_back_unchanged(file_with):
    frame = read_ratings(file_with(PAIR + "1,r,p,q,a\n1,r,p,s,tie\n"))

    pd.testing.assert_frame_equal(read_ratings(frame, lower_is_better=["preference"], scale=(3, 5)), frame)


def test_places_cannot_be_declared_higher_is_better(file_with):
    frame = read_ratings(file_with(PAIR + "1,r,p,q,a\n"))

    with pytest.raises(InputError, match="lower is better"):
        read_ratings(frame, higher_is_better=["preference"])


def test_power_does_not_take_places_for_scores(file_with):
    votes = "".join(f"{item},r{item % 12},p,q,{'ab'[item % 5 < 2]}\n" for item in range(120))

    plan = power(file_with(PAIR + votes)).criteria["preference"]

    assert (plan.answer_type, plan.page_size, plan.difference) == ("preference", 2, 0.1)


def test_two_sides_with_a_score_each_are_ratings(file_with):
    path = file_with("item,rater,model_a,model_b,tone_a,tone_b,winner\n1,r,x,y,4,2,a\n")

    frame = read_ratings(path, columns={"system": "model_{n}", "score": "tone_{n}"})

    assert frame[["system", "score"]].to_numpy().tolist() == [["x", 4], ["y", 2]]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("item,rater,model_a,model_b,best\n1,r,4,2,a\n", {"wide": {"system": "model*"}}),
        ("Q1,Q2,Q3,score\n1,r,x,4\n", {"columns": {"item": "Q1", "rater": "Q2", "system": "Q3"}}),
        ("item,rater,system,score,category,severity\n1,r,x,4,Style,Minor\n", {}),
        ("item,rater,system,score,answer1,answer2,choice\n1,r,x,4,cat,dog,cat\n", {}),
        ("item,rater,system,score,model_a,model_b,winner\n1,r,x,4,x,y,a\n", {"columns": {"winner": "none"}}),
        ("item,rater,system,score,page,rank\n1,r,x,4,1,1\n1,r,y,2,1,2\n", {}),
    ],
    ids=["a-column-a-system", "numbered-questions", "severity", "multiple-choice-task", "turned-off", "own-page"],
)
def test_ratings_that_resemble_a_comparison_are_read(file_with, text, options):
    frame = read_ratings(file_with(text), **options)

    assert frame["score"].iloc[0] == 4
    assert "page" not in frame
