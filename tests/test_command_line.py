"""The command writes what the interface promises, and refuses bad input with status 2."""

import signal
import subprocess
import sys
import time

import networkx as nx
import pandas as pd
import pytest

import socialtom as st
from socialtom.cli import main

LOG = """event,actor,partner,actor_payoff,partner_payoff,chosen,witnesses
1,ana,ben,0,0,0,cy|dee
1,ana,ben,-1,3,1,cy|dee
2,ben,ana,0,0,1,
2,ben,ana,-0.5,-2,0,
"""


@pytest.fixture
def command(monkeypatch, tmp_path, capsys):
    monkeypatch.chdir(tmp_path)

    def run(line):
        monkeypatch.setattr(sys, "argv", ["socialtom", *line.split()])
        with pytest.raises(SystemExit) as exit_:
            main()
        return exit_.value.code, *capsys.readouterr()

    return run


def test_run_writes_every_promised_file(command, tmp_path, monkeypatch):
    monkeypatch.setattr("socialtom.society.training.PAIRS", 100)
    status, out, _ = command("run village --out r --agents 8 --steps 30 --set witnesses.count=1")
    assert status == 0 and "8 agents" in out and "nested" in out
    headers = {
        "edges.csv": "actor,partner,n,rho_mean,rho_sd,rho_low,rho_high,p_help",
        "agents.csv": "agent,theta_mean,theta_sd",
        "scores.csv": "observer,r,rmse,coverage",
        "truth/edges.csv": "actor,partner,rho",
        "truth/agents.csv": "agent,theta",
    }
    for name, header in headers.items():
        assert (tmp_path / "r" / name).read_text().startswith(header)
    edges = pd.read_csv("r/edges.csv")
    pd.testing.assert_frame_equal(edges, st.infer("r").edges)
    assert nx.read_graphml("r/network.graphml").number_of_edges() == len(edges)
    assert (tmp_path / "r/network.png").read_bytes().startswith(b"\x89PNG")
    assert (tmp_path / "r/report.html").exists()
    assert st.open_run("r").world.witnesses.count == 1


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", "", "log.csv"),
        (LOG.replace("-1,3,1", "-1,3,0"), "", "line 2"),
        (LOG.replace("0,0,0,", "0,0,1,"), "", "line"),
        (LOG.replace("partner_payoff", "other"), "", "partner_payoff"),
        (LOG.replace("-0.5", ""), "", 'line 5, column "actor_payoff"'),
        (LOG.replace("-0.5", "lots"), "", '"lots"'),
        (LOG, "--beta 0", "beta"),
        (LOG, "--beta nan", "beta"),
        (LOG, "--rho=1:-1:5", "LOW below HIGH"),
        (LOG, "--theta=-1:1:5", "negative"),
        (LOG, "--observer nestd", 'Did you mean "nested"'),
        (LOG, "--prior flat", "uniform"),
        (LOG, "--workers 0", "workers"),
        (LOG, "--column actor", "KEY=VALUE"),
        (LOG, "--reputation memry=1", 'Did you mean "memory"'),
    ],
)
def test_bad_input_exits_with_2_and_writes_nothing(command, tmp_path, text, options, message):
    (tmp_path / "log.csv").write_text(text)
    status, _, error = command(f"infer log.csv --out o {options}")
    assert status == 2 and message in error
    assert not (tmp_path / "o").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "unwanted"),
    [
        ("--help", "numpy"),
        ("infer run --out o --no-draw", "mesa"),
        ("infer run --out o --no-draw --observer cues", "mesa"),
    ],
)
def test_a_command_imports_only_what_it_needs(tmp_path, line, unwanted):
    st.simulate("village", tmp_path / "run", steps=3)
    arguments = [sys.executable, "-X", "importtime", "-m", "socialtom", *line.split()]
    done = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True, check=True)
    imported = {row.rpartition("|")[2].strip() for row in done.stderr.splitlines()}
    assert "typer" in imported and unwanted not in imported


def test_every_public_name_exists_and_is_explained():
    for part in (st, st.scenes, st.preferences, st.beliefs, st.studies, st.views):
        assert [name for name in part.__all__ if not getattr(part, name).__doc__] == []


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("history.csv", "infer history.csv"),
        ("edges.csv", "run village --steps 2"),
        ("log/notes.txt", "simulate village --steps 2"),
    ],
)
def test_overwrite_spares_a_users_file_with_the_name_of_a_result(command, tmp_path, name, line):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text(LOG)
    status, _, error = command(f"{line} --out . --overwrite")
    assert status == 2 and name.partition("/")[0] in error
    assert (tmp_path / name).read_text() == LOG


@pytest.mark.parametrize("line", ["infer log.csv --out r", "infer r --out r/truth"])
def test_results_are_not_mixed_into_a_run(command, tmp_path, line):
    (tmp_path / "log.csv").write_text(LOG)
    st.simulate("village", "r", agents=4, steps=2)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.csv")}
    assert command(f"{line} --overwrite --no-draw")[0] == 2
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.csv")} == before


def test_ctrl_c_waits_for_the_compiler_to_return(command, monkeypatch):
    compiler = {"__name__": "llvmlite.binding.ffi", "signal": signal}

    def job():
        exec("signal.raise_signal(signal.SIGINT); returned = True", compiler)
        for _ in range(1000):
            time.sleep(0.01)

    monkeypatch.setattr(st, "bundled_worlds", job)
    assert command("worlds")[0] in (1, 130) and compiler["returned"]
