"""Users have files like these. Never edit a sample: add one."""

from pathlib import Path

import pytest

from socialtom.logs.reading import read_log
from socialtom.worlds.edges import read_edges

HERE = Path(__file__).parent


@pytest.mark.parametrize("name", ["choices_long.csv", "choices_wide.csv", "choices_long.parquet"])
def test_a_choice_log_keeps_its_meaning(name):
    expected = {
        "event": ["1", "2", "3"],
        "step": [0, 1, 2],
        "actor": ["Zoë", "007", "NA"],
        "partner": ["007", "Zoë", "Zoë"],
        "actor_payoff": [[0, -1.25], [0, -0.5, -1], [1500, 1499.5]],
        "partner_payoff": [[0, 3], [0, -2, 2.5], [0, -2.125]],
        "chosen": [1, 0, 1],
        "witnesses": [["NA", "O'Neil"], [], ["007"]],
    }
    assert read_log(HERE / name).table().select(list(expected)).to_pydict() == expected


def test_an_edge_list_keeps_its_meaning():
    assert read_edges(HERE / "ties.csv").to_dict("list") == {
        "source": ["Zoë", "007", "NA", "007"],
        "target": ["007", "Zoë", "Zoë", "O'Neil"],
        "weight": [0.75, -1, 0.125, -0.5],
    }
