"""Awkward names go from an edge list, through a run and a choice log, into every result."""

import csv
import io
import sys

import networkx as nx
import pandas as pd
import pytest

import socialtom as st
from socialtom.cli import main
from socialtom.files.csv_output import write_csv
from socialtom.files.tables import read_table

NAMES = ["007", "7", "NA", "nan", "True", "1e3", "Zoë", "<script>", "$x_1$", "=1+1", 'a,"b"']


@pytest.mark.slow
def test_names_stay_as_typed_and_none_is_written_as_a_formula(tmp_path):
    ties = pd.DataFrame({"source": NAMES, "target": NAMES[1:] + NAMES[:1], "weight": 1})
    ties.to_csv(tmp_path / "ties.csv", index=False)
    world = {
        "steps": 4,
        "network": {"edges": str(tmp_path / "ties.csv")},
        "witnesses": {"watched": 1},
        "menus": {"gift": {"options": [{}, {"actor": -1, "partner": 3}]}},
    }
    st.simulate(world, tmp_path / "run")
    run = st.open_run(tmp_path / "run")
    assert set(run.truth.agents.agent) == set(NAMES)
    write_csv(run.log.to_choices(), tmp_path / "log.csv")
    st.infer(tmp_path / "log.csv", tmp_path / "out", beta=2)

    pairs = set(zip(ties.source, ties.target, strict=True))
    assert set(nx.read_graphml(tmp_path / "out/network.graphml").edges) == pairs
    for path in tmp_path / "out/edges.csv", tmp_path / "run/truth/edges.csv":
        table = read_table(path, ["actor", "partner"])
        assert set(zip(table.text("actor"), table.text("partner"), strict=True)) == pairs
        rows = list(csv.reader(path.read_text(encoding="utf-8").splitlines()))
        assert {row[0] for row in rows[1:]} == set(NAMES) - {"=1+1"} | {"'=1+1"}


def test_a_console_without_the_letters_of_a_name_still_gets_the_summary(tmp_path, monkeypatch):
    log, console = tmp_path / "gifts.csv", io.BytesIO()
    rows = (f"{k},Zoë,ben,0,0,0\n{k},Zoë,ben,-1,3,1\n" for k in range(20))
    log.write_text(
        "event,actor,partner,actor_payoff,partner_payoff,chosen\n" + "".join(rows), "utf-8"
    )
    arguments = ["infer", str(log), "--beta", "1", "--no-draw", "--out", str(tmp_path / "out")]
    monkeypatch.setattr(sys, "argv", ["socialtom", *arguments])
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(console, "ascii", write_through=True))
    with pytest.raises(SystemExit, match="0"):
        main()
    assert rb"Zo\xeb" in console.getvalue()
