"""Every pair of features either works, or is refused at once for the reason in the table."""

import os
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import socialtom as st
from socialtom.inference.contest.contest import Contest
from socialtom.inference.general.sampler import Sampler
from socialtom.theory.support import UNSUPPORTED, Feature, conflict

GIFT = [{"actor": 3, "partner": 1}, {"actor": 2, "partner": {"low": 1, "high": 6}}]
FINE = [{"actor": 2, "partner": 3}, {"actor": 1.5, "partner": {"low": 1, "high": 2}}]
DILEMMA = {"options": ["d", "c"], "payoffs": [[[1, 1], [4, 0.5]], [[0.5, 4], [3, 3]]]}
STANDING = {
    "formula": "actor_payoff + (rho + 0.5 * opinion) * partner_payoff",
    "parameters": {"rho": {"range": [-1, 1]}},
}
CORRIDOR = {"map": "a p . A", "time_limit": 3}
BASE = {
    "agents": 4,
    "steps": 14,
    "groups": {"all": {"rho": {"low": 0, "high": 1}, "theta": 1}},
    "menus": {"gift": {"options": GIFT}},
    "witnesses": {"watched": 0.6, "count": 1},
}
OWN_PRIORS = st.Utility.load("linear").with_parameters(st.Parameter("beta", range=(0.5, 8)))
# What a feature changes in the world, and in the model.
WAYS = {
    Feature.SEVERAL_PARTNERS: ({"menus.land": {"partners": 2, "options": GIFT}}, {}),
    Feature.SANCTIONS: ({"menus.fine": {"after": "free_riding", "options": FINE}}, {}),
    Feature.EPISODES: ({"scenes.corridor": CORRIDOR}, {}),
    Feature.OPEN_NETWORK: ({"turnover": {"leave": 0.02, "arrive": 0.1}}, {}),
    Feature.FORMULA: ({"utility": "inequity", "groups.all.envy": 0.3}, {}),
    Feature.NONLINEAR: ({"utility": "ces", "groups.all.elasticity": 2}, {}),
    Feature.OWN_PRIORS: ({}, {"utility": OWN_PRIORS}),
    Feature.LAPSES: ({"groups.all.lapse": 0.1}, {}),
    Feature.HISTORY: ({"utility": "reciprocal", "groups.all.reciprocity": 0.3}, {}),
    Feature.OPINIONS: ({"utility": STANDING}, {}),
    Feature.GAMES: ({"games.dilemma": DILEMMA}, {}),
    Feature.SCRIPTS: ({"groups.copycats": {"share": 0.4, "strategy": "tit_for_tat"}}, {}),
    Feature.LIES: ({"gossip": {"chance": 0.5, "wish": 5, "doubt": 0.5}}, {}),
    Feature.DEPTH: ({"depth": 2}, {"depth": 2}),
    Feature.LOOKAHEAD: ({"reputation.lookahead": 2}, {}),
    Feature.WARY_WITNESSES: ({"reputation.witness": "wary"}, {}),
    Feature.PAIR_JUDGES: ({"reputation.judge": "pair"}, {}),
    Feature.INFERRED_MEMORY: ({}, {"forgetting": True}),
    Feature.CONDITIONS: ({}, {"by": "odd"}),
    Feature.TYPES: ({"agents": 6}, {"types": 2}),
    Feature.UNIFORM_PRIOR: ({}, {"prior": "uniform"}),
    Feature.TRACKING: ({}, {"observer": "tracking"}),
    Feature.CUES: ({}, {"observer": "cues"}),
    Feature.CUES_OF_A_LOG: ({}, {"observer": "cues"}),
}
IMPLIED = {
    Feature.NONLINEAR: [Feature.FORMULA],
    Feature.HISTORY: [Feature.FORMULA],
    Feature.OPINIONS: [Feature.FORMULA, Feature.HISTORY],
    Feature.CUES_OF_A_LOG: [Feature.CUES],
}
ALTERNATIVES = [
    {Feature.FORMULA, Feature.NONLINEAR, Feature.OWN_PRIORS, Feature.HISTORY, Feature.OPINIONS},
    {Feature.TRACKING, Feature.CUES, Feature.CUES_OF_A_LOG},
]
PAIRS = [
    pair for pair in combinations(Feature, 2) if not any(set(pair) <= one for one in ALTERNATIVES)
]


def reason_against(pair):
    name = (
        "reciprocal"
        if Feature.HISTORY in pair
        else "utility"
        if Feature.OPINIONS in pair
        else "ces"
    )
    return conflict({*pair, *(each for feature in pair for each in IMPLIED.get(feature, ()))}, name)


def with_condition(log):
    def add(chunk):
        counts = pc.list_value_length(chunk["actor_payoff"]).to_numpy()
        odd = (chunk["step"].to_numpy() % 2.0).repeat(counts)
        return chunk.append_column("odd", pa.ListArray.from_arrays(np.r_[0, counts.cumsum()], odd))

    schema = add(log.table()).schema
    return replace(log, read=lambda: map(add, log.chunks()), schema=schema)


def set_up(pair):
    (world, model), (more_of_world, more_of_model) = (WAYS[feature] for feature in pair)
    run = st.simulate(BASE, set=world | more_of_world)
    source = run if Feature.CUES in pair else with_condition(run.log)
    return run, source, st.Model(effort=0.02, **model, **more_of_model)


def name_of(pair):
    return "+".join(feature.name.lower() for feature in pair)


@pytest.mark.parametrize("pair", list(filter(reason_against, PAIRS)), ids=name_of)
def test_what_does_not_combine_is_refused_before_any_work(pair, monkeypatch):
    for worker in Contest, Sampler:
        monkeypatch.setattr(worker, "__init__", lambda *_: pytest.fail("Work had begun."))
    with pytest.raises(st.InputError) as refusal:
        _, source, model = set_up(pair)
        st.infer(source, model=model)
    assert reason_against(pair) in str(refusal.value)


@pytest.mark.slow
@pytest.mark.parametrize("pair", [pair for pair in PAIRS if not reason_against(pair)], ids=name_of)
def test_every_other_pair_is_inferred_checked_and_predicted(pair, monkeypatch):
    monkeypatch.setattr(Sampler, "warm_up", (5, 5, 5))
    monkeypatch.setattr(Sampler, "brief_warm_up", (5, 5))
    monkeypatch.setattr(Sampler, "brief_iterations", 5)
    run, source, model = set_up(pair)
    edges = st.infer(source, model=model).edges
    assert len(edges.merge(run.truth.edges)) and edges["rho_mean"].between(-4, 4).all()
    # Each feature is checked and predicted with a third of the others, or on request with all.
    is_due = sum(map(list(Feature).index, pair)) % 3 == 0 or os.environ.get("SOCIALTOM_ALL_PAIRS")
    if model.observer == "cues" or not is_due:
        return
    checked = st.check(source, model=model, depth=model.depth or 1)
    assert checked.scores["log_likelihood"].between(-10, 0).all()
    menus = st.simulate(BASE, steps=1).log.to_choices().drop(columns="chosen").assign(odd=1.0)
    chances = st.predict(source, menus=menus, model=model).probabilities
    assert chances.groupby("event")["probability"].sum().to_numpy() == pytest.approx(1)


def test_every_feature_is_walked_and_the_manual_lists_every_conflict():
    assert set(WAYS) == set(Feature)
    manual = (Path(__file__).parent.parent / "docs/support.md").read_text(encoding="utf-8")
    rows = [line.split(" | ") for line in manual.splitlines() if line.startswith("| ")][1:]
    listed = {(row[0][2:], other) for row in rows for other in row[1].split("; ")}
    assert listed == {(one.value, other.value) for one, other in UNSUPPORTED}


def test_a_run_refuses_its_observers_before_it_simulates(tmp_path):
    linear = {"formula": "actor_payoff + rho * partner_payoff"}
    linear["parameters"] = {"rho": {"range": [-1, 1], "per": "pair"}, "theta": {"range": [0, 2]}}
    with pytest.raises(st.InputError, match="its usual priors"):
        st.run(BASE, tmp_path / "run", set={"depth": 2, "utility": linear})
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(("keywords", "advised"), [({}, True), ({"by": "odd"}, False)])
def test_tracking_is_advised_only_where_it_would_be_taken(keywords, advised):
    log = with_condition(st.simulate(BASE, set={"change.flip": 0.01}).log)
    found = st.infer(log, observer="nested", effort=0.02, **keywords)
    (warning,) = [each for each in found.warnings if each.startswith("Minds change")]
    assert ("--observer tracking" in warning) == advised
