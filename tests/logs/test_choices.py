import pandas as pd
import pytest

from socialtom import InputError
from socialtom.files.csv_output import write_csv
from socialtom.logs.log import SCHEMA, Log
from socialtom.logs.reading import read_log

HEADER = "event,actor,partner,actor_payoff,partner_payoff,chosen,witnesses\n"
LONG = HEADER + (
    "b,007,NA,0,0,0,cy|Zoë\n"
    "a,NA,007,0,0,1,\n"
    "b,007,NA,-1,3,1, Zoë | cy\n"
    "a,NA,007,-0.5,-2,0,\n"
    "a,NA,007,1,1,0,\n"
)
EXPECTED = {
    "event": ["b", "a"],
    "step": [0, 1],
    "actor": ["007", "NA"],
    "partner": ["NA", "007"],
    "actor_payoff": [[0, -1], [0, -0.5, 1]],
    "partner_payoff": [[0, 3], [0, -2, 1]],
    "chosen": [1, 0],
    "witnesses": [["cy", "Zoë"], []],
} | dict.fromkeys(["hearers", "suspected", "chances", "scene", "state"], [None, None])  # noqa: RUF024
WIDE_ROWS = "b,007,NA,0,0,-1,3,,,{},cy|Zoë\na,NA,007,0,0,-0.5,-2,1,1,{},\n"


@pytest.fixture
def read(tmp_path):
    def read(text, **columns):
        (tmp_path / "log.csv").write_text(text, encoding="utf-8")
        return read_log(tmp_path / "log.csv", columns=columns).table()

    return read


def wide(labels, chosen, own="actor_payoff_{}", other="partner_payoff_{}"):
    pairs = ",".join(f"{own.format(label)},{other.format(label)}" for label in labels)
    return f"event,actor,partner,{pairs},chosen,witnesses\n" + WIDE_ROWS.format(*chosen)


def test_rows_gather_into_events_in_order_of_first_appearance(read):
    log = read(LONG)
    assert log.schema == SCHEMA
    assert log.select(list(EXPECTED)).to_pydict() == EXPECTED


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        (wide("123", "21"), {}),
        (wide("012", ["1.0", "0.0"]), {}),
        (wide("123", ["2E+00", "1E+00"]), {}),
        (wide("abc", ["B.", "\uff41"]), {}),
        (wide([9, 10, 11], [10, 9]), {}),
        (wide("ABC", "bA", "Option {} Actor Payoff", "Option {} Partner Payoff"), {}),
        (
            wide("abc", "ba", "self_{}", "self_{}_other"),
            {f"actor_payoff_{k}": f"self_{k}" for k in "abc"} | {"partner_payoff": "self_*_other"},
        ),
        (wide("123", "21", "me{}", "you{}"), {"actor_payoff": "me*", "partner_payoff": "you*"}),
    ],
)
def test_the_wide_layout_means_the_same_as_the_long(read, text, columns):
    assert read(text, **columns) == read(LONG)


def test_an_option_that_is_not_offered_does_not_shift_the_choice(read):
    text = wide("123", "31").replace("0,0,-1,3,,,", ",,0,0,-1,3,")
    assert read(text) == read(LONG)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (wide("123", "10"), r'line 3, column "chosen": "0" is not one of .* \(1, 2, 3\)'),
        (wide("abc", "21"), r'line 2, column "chosen": "2" is not one of .* \(a, b, c\)'),
        (wide("123", "31"), 'line 2, column "chosen": option "3" has no payoffs'),
        (wide(["1", "2", "total"], "21"), '"total" is never chosen'),
        (wide("123", "21").replace("-1,3", "-1,"), 'line 2, column "partner_payoff_2": .* empty'),
        (wide("123", "11").replace("-1,3", ","), "line 2.*single option"),
        (wide("123", "21").replace("partner_payoff_3", "x"), 'no column "partner_payoff_3"'),
        (
            wide("123", "21").replace("\na,NA", "\nb,007").replace("007,007", "007,x"),
            'line 3.*event "b" already has a row',
        ),
        (LONG.replace("-1,3,1", "-1,3,0"), 'line 2, .*event "b" has no chosen option'),
        (LONG.replace("1,1,0", "1,1,1"), 'line 6, .*event "a" has 2 chosen options.*line 3'),
        (LONG.replace("partner_payoff", "x"), 'no column "partner_payoff"'),
        (LONG.replace("_payoff", "_x"), 'no column "actor_payoff"'),
        (LONG.replace("event", "x"), 'no column "event"'),
        (LONG.replace("-0.5", ""), 'line 5, column "actor_payoff": the cell is empty'),
        (LONG.replace("-0.5", "lots"), 'line 5, column "actor_payoff": "lots" is not a finite'),
        (LONG.replace("-0.5", "-inf"), 'line 5, column "actor_payoff": "-inf" is not a finite'),
        (LONG.replace("-0.5", "1e308"), 'line 5, column "actor_payoff": "1e308" is beyond'),
        (LONG.replace("NA,007,1", "cy,007,1"), 'line 6, column "actor": .*"cy" here and "NA" on'),
        (LONG.replace("NA,007,1", "NA,cy,1"), 'line 6, column "partner": event "a"'),
        (LONG.replace(" Zoë | cy", "cy"), 'line 4, column "witnesses": event "b"'),
        (LONG.replace("NA,007", "NA,NA"), 'line 3, column "partner": "NA" is also the actor'),
        (LONG + "c,NA,007,1,1,1,", 'line 7, column "event": event "c" has a single option'),
        (LONG.replace("cy", "007"), 'line 2, column "witnesses": .* includes the actor'),
        (LONG.replace("cy", "Zoë"), 'line 2, column "witnesses": .* names someone twice'),
        (LONG.replace("cy|Zoë", "cy;Zoë"), r"line 2.*Separate names with \|"),
        (LONG.replace(",\n", ",none\n"), "line 3.*Leave the cell empty for nobody"),
        (LONG.replace("b,007,NA", "b,007.0,NA"), '"007" also appears as "007.0"'),
        (LONG.replace("b,007,NA", "b,00\u200b7,NA"), "also appears as"),
        (HEADER, "no rows"),
        ("", "the file is empty"),
    ],
)
def test_a_bad_log_is_refused_by_name_and_place(read, text, message):
    with pytest.raises(InputError, match=f"log.csv.*{message}"):
        read(text)


@pytest.fixture
def gossip():
    return pd.DataFrame(
        {
            "event": [1, 1, 2, 2],
            "actor": "=ana",
            "partner": "ben",
            "actor_payoff": [0, 0.1, 0, 1 / 3],
            "partner_payoff": [0, 1, 0, -1],
            "chosen": [True, False, False, True],
            "witnesses": [["-cy"], ["-cy"], None, None],
            "hearers": ["dee", "dee", "", ""],
            "suspected": ["-cy|dee", "-cy|dee", "", ""],
            "chances": ["0.5|0,25", "0.5|0,25", "", ""],
            "step": [3, 3, 3, 3],
        }
    )


def test_steps_hearers_and_suspects_are_read_and_survive_a_round_trip(gossip, tmp_path):
    log = read_log(gossip).table()
    assert log.select(["step", "witnesses", "hearers", "suspected", "chances"]).to_pydict() == {
        "step": [3, 3],
        "witnesses": [["-cy"], []],
        "hearers": [["dee"], []],
        "suspected": [["-cy", "dee"], None],
        "chances": [[0.5, 0.25], None],
    }
    write_csv(read_log(gossip).to_choices(), tmp_path / "log.csv")
    gossip.to_parquet(tmp_path / "log.parquet")
    for name in ("log.csv", "log.parquet"):
        assert read_log(tmp_path / name).table() == log


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"chances": ["0.5", "0.5", "", ""]}, "row 1.*one chance per suspect"),
        ({"chances": ["1|2", "1|2", "", ""]}, "row 1.*outside 0 to 1"),
        ({"chances": ["1|x", "1|x", "", ""]}, "row 1.*not a finite number"),
        ({"step": [3, 2, 2, 2]}, "row 2.*must agree"),
    ],
)
def test_bad_steps_and_chances_are_refused(gossip, change, message):
    with pytest.raises(InputError, match=message):
        read_log(gossip.assign(**change))


def test_the_real_log_comes_back_as_pandas_reads_it(shared):
    path = shared / "data/qi2024/choice_log.csv"
    expected = pd.read_csv(path, dtype={"event": str})
    pd.testing.assert_frame_equal(read_log(path).to_choices()[expected.columns], expected)


def test_a_log_from_a_dataframe_is_named_for_what_it_holds():
    choices = Log.example().to_choices()
    assert read_log(choices).name == "2 choices of 2 actors"
    assert read_log(choices[choices.actor == "ana"], menus=True).name == "1 menu of 1 actor"
