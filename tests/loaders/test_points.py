"""Points tables in each dialect."""

import json

import numpy as np
import pytest

from flipsets.errors import ModelError
from tests.loaders.documents import OPTBINNING, SCORECARDPY, TOAD
from tests.loaders.support import scores


def test_optbinning(load):
    model = load(OPTBINNING, intercept=100).for_special_codes({"ratio": (-9, -8)})
    assert scores(model, ratio=[0.1, 0.13, 0.5, -8, np.nan], home="own") == [137, 127.5, 117, 206, 108]
    assert scores(model, ratio=0, home=["for free", "the bank's", None, "boat"]) == [137, 133, 132, None]
    assert model.inputs[0].transform.blur == 0.005
    assert load(OPTBINNING, rounded_edges=False).inputs[0].transform.blur == 0


def test_special_points_need_declared_codes(load):
    with pytest.raises(ModelError, match=r"'ratio', which are not declared.*has_special"):
        load(OPTBINNING).for_special_codes({})
    with pytest.raises(ModelError, match=r"add special = \[-9\]"):
        load(SCORECARDPY).for_special_codes({"count": (-8,)})
    with pytest.raises(ModelError, match="not declared"):
        load(OPTBINNING).for_special_codes({"ratio": (-9,)}).for_special_codes({})
    for model in (load(OPTBINNING, has_special=False), load(OPTBINNING.replace("Special,2", "Special,0"))):
        assert scores(model.for_special_codes({}), ratio=[-9], home="own") == [37]


def test_bins_narrower_than_the_printed_digits(load):
    rows = ['x,"(-inf, 0.00)",3', 'x,"[0.00, 0.00)",1', 'x,"[0.00, 0.00)",4', 'x,"[0.00, inf)",2']
    curve = load("\n".join(["Variable,Bin,Points", *rows])).inputs[0].transform
    points = np.array([-0.006, 0.0, 0.006])
    assert curve.worst_case(1)(points).tolist() == [3, 1, 2]
    assert curve.worst_case(-1)(points).tolist() == [3, 4, 2]


def test_scorecardpy_and_r(load):
    assert scores(load(SCORECARDPY), count=[2, 2.5, -9, np.nan], home="for free") == [427, 397, 457, 427]
    assert scores(load(SCORECARDPY, closed="right"), count=[2.5, 2.6], home="rent") == [423, 393]
    from_r = SCORECARDPY.replace("[-inf,2.5)", "(-Inf,2.5]").replace("[2.5,inf)", "(2.5, Inf]")
    assert scores(load(from_r), count=[2.5, 2.6], home="rent") == [423, 393]


def test_a_table_saved_again_by_a_spreadsheet(load):
    lines = ["sep=;", "Card of May;;", "Variable; Bin ;POINTS", "basepoints;;400", ";;", "x;[-inf,2.5);1,125"]
    text = "\r\n".join([*lines, " x ;[2.5,inf);\N{MINUS SIGN}0,5"])
    for model in (load(text), load(text.replace(";", "\t"))):
        assert scores(model, x=[2, 3]) == [401.125, 399.5]


def test_a_comma_in_the_points_is_read_only_where_the_table_shows_its_meaning(load):
    table = 'variable,bin,points\nx,"[-inf,2)","1,125"\nx,"[2,inf)",{}\n'
    assert scores(load(table.format('"2,5"')), x=[1, 2]) == [1.125, 2.5]
    for doubtful in (table.format(2), "variable\tbin\tpoints\nbasepoints\t\t1,125\nx\t[-inf,inf)\t5\n"):
        with pytest.raises(ModelError, match=r"'1,125' is not a number of points with one reading"):
            load(doubtful)
    with pytest.raises(ModelError, match="two columns are named 'points'"):
        load('variable,bin,points,Points\nx,"[-inf,inf)",1,2\n')


def test_an_interval_with_a_no_break_space(load):
    table = 'Variable,Bin,Points\nx,"(-inf,\xa02.00)",1\nx,"[2.00,\xa0inf)",5\n'
    assert scores(load(table), x=[1, 3]) == [1, 5]


def test_toad_as_csv_and_json(load):
    exported = {
        "term": {"[-inf ~ 60)": 6.5, "[60 ~ inf)": 22, "nan": 1},
        "home": {"own,for free": 7, "else": 3},
    }
    for model in (load(TOAD), load(json.dumps(exported)), load("\ufeff" + TOAD.replace("\n", "\r\n"))):
        assert scores(model, term=[59, 60, np.nan], home=["own", "boat", "for free"]) == [13.5, 25, 8]


def test_gaps_have_no_score_and_numeric_levels_are_numbers(load):
    table = 'variable,bin,points\nx,"[0,1)",1\nx,"[2,3)",2\nk,"1%,%2",10\nk,3,20\nzip,01,0\n'
    assert scores(load(table), x=[-1, 0, 1, 2, 3], k=2, zip="01") == [None, 11, None, 12, None]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("[2.5,inf)", "[2,inf)", "'count'.*overlaps"),
        ("[2.5,inf)", "2.5 and up", "'count'.*'2.5 and up'"),
        ("rent,3", "own,3", "'own' is in two bins"),
        ("rent,3", "rent,many", "'many' is not a number"),
        ("rent,3", "rent,inf", "'inf' is not a number"),
        ("rent,3", "rent,3\nTotal,,470", "'Total,,470' lacks a feature or a bin"),
        ("rent,3", "rent,3,4", "3 cells"),
        ("home,rent", "basepoints,", "twice"),
        ("points\n", "score\n", "variable/bin/points"),
    ],
)
def test_refused(load, old, new, words):
    with pytest.raises(ModelError, match=words):
        load(SCORECARDPY.replace(old, new))


def test_a_shortened_list_of_levels_is_refused(load):
    with pytest.raises(ModelError, match="cut short"):
        load(OPTBINNING.replace("'own' ", "'own' ... "))
