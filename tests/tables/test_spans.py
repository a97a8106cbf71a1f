import json

import pandas as pd
import pytest

from evalkit import InputError, read_ratings
from evalkit.tables.penalties import penalty
from evalkit.tables.writing import write_table

MQM = "system\tdoc\tdoc_id\tseg_id\trater\tsource\ttarget\tcategory\tseverity\n"
ERRORS = "item,system,rater,severity,start,end,output\n"


def marked(row):
    return [
        None if span["start"] is None else row.output[span["start"] : span["end"]] for span in json.loads(row.spans)
    ]


@pytest.mark.parametrize(
    ("severity", "category", "expected"),
    [
        ("minor", None, 1),
        ("Major", "Accuracy/Omission", 5),
        ("Minor", "Fluency/Punctuation", 0.1),
        ("Major", "Fluency/Punctuation", 5),
        ("Major", "Non-translation!", 25),
        ("Neutral", "Style/Awkward", 0),
        ("Major", "Source issue", 0),
    ],
)
def test_an_error_has_the_weight_that_wmt_gives_it(severity, category, expected):
    assert penalty([{"severity": severity, "category": category}]) == expected


def test_wmt_s_rows_of_errors_become_a_row_for_each_output(file_with):
    rows = [
        "p\td\t1\t8\tr\tx\t😀 <v>Ein</v> Hund.\tFluency/Grammar\tMajor",
        "p\td\t1\t8\tr\tx\t😀 Ein Hund<v>.</v>\tFluency/Punctuation\tMinor",
        "p\td\t1\t8\tr\t<v>x</v>\t😀 Ein Hund.\tAccuracy/Omission\tMinor",
        "p\te\t1\t9\tr\tx\tGut.\tNo-error\tNo-error",
    ]

    frame = read_ratings(file_with(MQM + "\n".join(rows), "mqm.tsv"))

    assert frame[["item", "group", "score"]].to_numpy().tolist() == [["8", "d", 6.1], ["9", "e", 0]]
    assert [marked(row) for row in frame.itertuples()] == [["Ein", ".", None], []]
    assert set(frame["answer_type"] + " " + frame["direction"]) == {"spans lower"}


def test_offsets_count_in_the_output_as_the_file_has_it(file_with):
    frame = read_ratings(file_with(ERRORS + '1,p,r,minor,9,12," Cafe\u0301\r\n bad"\n'))

    assert marked(next(frame.itertuples())) == ["bad"]


@pytest.mark.parametrize("suffix", ["csv", "tsv"])
def test_an_output_keeps_a_first_space_that_pandas_does_not_quote(tmp_path, suffix):
    errors = pd.DataFrame([[1, "p", "r", "minor", 1, 6, " Hallo Welt"]], columns=ERRORS.strip().split(","))
    errors.to_csv(tmp_path / f"errors.{suffix}", index=False, sep="," if suffix == "csv" else "\t")

    assert marked(next(read_ratings(tmp_path / f"errors.{suffix}").itertuples())) == ["Hallo"]


@pytest.mark.parametrize("output", ["Hallo Welt", '"Hallo, Welt"', '"Hallo\n  Welt"'])
def test_a_space_after_every_separator_is_no_part_of_the_output(file_with, output):
    frame = read_ratings(file_with(ERRORS + f"1, p, r, minor, 0, 5, {output}\n"))

    assert marked(next(frame.itertuples())) == ["Hallo"]


@pytest.mark.parametrize(
    "row",
    [
        *(f"1{mark}000;1{mark}010;1{mark}293" for mark in ("", ",", ".", " ", "\u202f", "'")),
        "1000.000;1010.000;1293.000",
    ],
)
def test_offsets_and_lengths_may_have_thousands_marks(file_with, row):
    text = f"item;system;rater;severity;start;end;length\n1;p;r;minor;{row}\n2;p;r;minor;3;8;946\n"

    frame = read_ratings(file_with(text))

    assert [(span["start"], span["end"]) for [span] in map(json.loads, frame["spans"])] == [(1000, 1010), (3, 8)]
    assert frame["length"].tolist() == [1293, 946]


def test_offsets_and_lengths_with_three_decimals_are_not_thousands(file_with):
    frame = read_ratings(file_with("item,system,rater,severity,start,end,length\n1,p,r,minor,3.000,8.000,946.000\n"))

    [span] = json.loads(frame["spans"][0])
    assert (span["start"], span["end"], frame["length"][0]) == (3, 8, 946)


def test_an_end_that_can_equal_the_start_is_the_last_character(file_with):
    frame = read_ratings(file_with(ERRORS + "1,p,r,minor,0,2,one a two\n1,p,r,minor,4,4,one a two\n"))

    assert marked(next(frame.itertuples())) == ["one", "a"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("1,p,r,minor,0,2,Hi\n1,p,r,grave,0,2,Hi\n", "row 3: severity 'grave' has no weight"),
        ("1,p,r,high,0,2,Hi\n", "severity 'high' has no weight"),
        ("1,p,r,minor,0,9,Hi\n", "row 2: .* not within its output"),
        ("1,p,r,minor,0,2,Hi\n1,p,r,minor,0,2,Other\n", "two texts from one system"),
        ("1,p,r,minor,0,2,Hi\n2,q,r,minor,0,2,Ho\n", "lists only errors"),
    ],
)
def test_errors_that_are_in_doubt_stop(file_with, rows, message):
    with pytest.raises(InputError, match=message):
        read_ratings(file_with(ERRORS + rows))


def test_appraise_s_esa_gives_a_slider_and_spans(file_with):
    spans = '[{"start_i":2,"end_i":5,"severity":"minor"},{"start_i":"missing","end_i":"missing","severity":"major"}]'
    path = file_with('login,p,1,TGT,eng,deu,70,doc,False,"' + spans.replace('"', '""') + '",1.0,2.0\n')

    frame = read_ratings(path)

    assert frame[["answer_type", "score"]].to_numpy().tolist() == [["slider", 70], ["spans", 6]]
    assert [(span["start"], span["end"]) for span in json.loads(frame["spans"][1])] == [(2, 6), (None, None)]


def mixed_export():
    """Two pages on which p and q wrote the same, with a criterion of each type."""
    spans = json.dumps([{"start": 4, "end": 9, "severity": "major", "category": None}])
    questions = {
        "likert": ([4, 4, 2], 1, 5),
        "slider": ([99, 99, 3], 0, 100),
        "yes-no": ([1, 1, 0], 0, 1),
        **{kind: ([1, 1, 3], None, None) for kind in ("preference", "ranking", "best-worst")},
        "spans": ([5, 5, 0], None, None),
    }
    rows = [
        {
            **{"item": "007", "system": system, "rater": f"r{page}", "criterion": f"{kind} errors"},
            **{"score": float(scores[at]), "judgement": f"j{page}-{at // 2 + 1}", "position": at // 2 + 1.0},
            **{"excluded": "too fast" if page == 2 else "", "scale_min": low, "scale_max": high},
            **{"direction": "higher" if high else "lower", "answer_type": kind},
            "page": str(page) if scores == [1, 1, 3] else "",
            "spans": "" if kind != "spans" else spans if scores[at] else "[]",
            "output": "    Cafe\u0301 = 1\n" if at < 2 else "=2",
        }
        for page in (1, 2)
        for kind, (scores, low, high) in questions.items()
        for at, system in enumerate("pqs")
    ]
    return pd.DataFrame(rows)


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "jsonl", "parquet"])
def test_an_export_of_every_type_reads_back_unchanged(tmp_path, suffix):
    write_table(mixed_export().assign(study="0a1b2c3d"), tmp_path / f"export.{suffix}")

    frame = read_ratings(tmp_path / f"export.{suffix}")

    pd.testing.assert_frame_equal(frame, mixed_export())
    assert frame.attrs["warnings"] == []


def test_joined_exports_keep_their_pages_apart():
    joined = pd.concat([mixed_export().assign(study=study) for study in ("0a1b2c3d", "ffffffff")])

    frame = read_ratings(joined)

    assert frame["page"][frame["answer_type"] == "ranking"].nunique() == 4


def test_a_judge_s_rows_leave_the_pages_of_an_export_alone():
    votes = mixed_export().query("answer_type == 'preference'").assign(rater_kind="human")
    judged = votes[:1].assign(rater="m", rater_kind="model", excluded="model judge", page="", judgement="", score=0.4)

    assert read_ratings(pd.concat([votes, judged]))["page"].tolist() == [*votes["page"], ""]


def test_a_criterion_has_one_type():
    with pytest.raises(InputError, match="differs within a criterion"):
        read_ratings(mixed_export().assign(criterion="all"))
