"""What actors recall of their partners: by hand, against agents, and in fits and forecasts."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import socialtom as st
from socialtom.inference.blocks import Survey
from socialtom.inference.recall import with_history
from socialtom.theory.recalled import RECALLED

pytestmark = pytest.mark.filterwarnings("ignore::socialtom.InferenceWarning")

RHO = {"rho": {"range": [-1, 1], "per": "pair"}}
EVERYTHING = {
    "formula": "actor_payoff + 0.3 * repeats + partner_payoff * (rho + 0.4 * opinion + 0.1 * "
    "(received + received_lately + gave + novelty + p_help))",
    "parameters": RHO,
}
STANDING = {"formula": "actor_payoff + (rho + 0.8 * opinion) * partner_payoff", "parameters": RHO}
HELP, HARM = ({"actor": -0.5, "partner": {"low": low, "high": low + 2}} for low in (1, -3))
WORLD = {
    "agents": 5,
    "steps": 12,
    "groups": {"all": {"rho": {"low": -1, "high": 1}, "theta": 2}},
    "menus": {"favour": {"options": [{}, HELP, HARM]}},
    "witnesses": {"watched": 0.7, "count": 2},
}
DILEMMA = {"options": ["d", "c"], "payoffs": [[[1, 1], [4, 0]], [[0, 4], [3, 3]]]}


def choices(*rows):
    """Each is a step, an actor, a partner and which of harm, nothing and help it took."""
    table = pd.DataFrame(rows, columns=["step", "actor", "partner", "chosen"])
    menu = {f"actor_payoff_{k}": -abs(k - 1) for k in range(3)}
    return table.assign(**menu, **{f"partner_payoff_{k}": 3 * (k - 1) for k in range(3)})


def replayed(log, utility=EVERYTHING, **keywords):
    model = st.Model(utility=utility, **keywords).settled(log)
    return with_history(Survey.of(log), model).log.to_frame()


def test_the_history_by_hand():
    rows = [(1, "a", "b", 2), (1, "b", "a", 0), (2, "a", "b", 1), (2, "b", "a", 2)]
    found = replayed(st.read_log(choices(*rows, (3, "a", "b", 0), (3, "a", "c", 0))), beta=1)
    first = found[list(RECALLED)].map(lambda cell: cell[0])
    assert first["received"].tolist() == [0, 0, -1, 1, 1, 0]
    assert first["gave"].tolist() == [0, 0, 1, -1, 0, 0]
    assert first["received_lately"].tolist() == pytest.approx([0, 0, -0.4, 0.4, 0.16, 0])
    assert first["novelty"].tolist() == pytest.approx([1, 1, 0.6, 0.6, 0.36, 1])
    assert [list(cell) for cell in found["repeats"][2:5]] == [[0, 0, 1], [1, 0, 0], [0, 1, 0]]
    assert first["opinion"][[0, 1, 5]].tolist() == [0, 0, 0]


def test_an_opinion_is_the_mean_of_the_belief_about_the_partner():
    log = st.read_log(choices((1, "b", "a", 0), (2, "a", "b", 1)))
    rho = np.linspace(-1, 1, 41)
    harms = softmax(np.array([-1, 0, -1])[:, None] + np.outer([-3, 0, 3], rho), axis=0)[0]
    opinion = replayed(log, STANDING, beta=1)["opinion"][1][0]
    assert opinion == pytest.approx(harms @ rho / harms.sum())


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"reputation": {"judge": "character", "memory": 0.9}, "gossip.chance": 0.5},
        {"gossip": {"chance": 0.6, "wish": 30, "doubt": 0.8}, "groups.all.lapse": 0.1},
        {"menus.land": {"partners": 2, "options": [{}, HELP]}},
        {"menus.fine": {"after": "harm", "options": [{}, HARM]}},
        {"games.one": DILEMMA | {"rounds": 3, "error": 0.1}},
        {"games.one": DILEMMA | {"continuation": 0.5, "order": "in_turn"}},
        {"turnover": {"leave": 0.1, "refill": True}},
        {"reputation.generation": 3},
    ],
)
def test_observers_replay_what_agents_held(changes):
    log = st.simulate(WORLD, set={"utility": EVERYTHING, **changes}).log
    bare = st.Log.of("bare", [log.table().drop_columns(list(RECALLED))], log.rules)
    held, found = log.to_frame(), replayed(bare, log.rules.utility)
    for name in RECALLED:
        assert np.concatenate(held[name]).std() > 0
        np.testing.assert_allclose(
            *(np.concatenate(each[name]) for each in (found, held)), atol=1e-9
        )


@pytest.mark.parametrize(
    "changes",
    [
        {"reputation.judge": "character", "witnesses.notice": 0.8},
        {"gossip": {"chance": 0.6, "wish": 30, "doubt": 0.8}},
        {"utility": "linear", "gossip": {"chance": 0.6, "wish": 30, "doubt": 0.8}},
        {"menus.land": {"partners": 2, "options": [{}, HELP]}},
        {"games.one": DILEMMA | {"rounds": 2, "error": 0.1}},
        {"reputation.generation": 3},
        {"utility": "linear", "reputation": {"generation": 2, "judge": "character"}},
    ],
)
def test_an_observer_who_had_the_true_minds_would_give_the_agents_own_chances(changes):
    chances = {}

    class Noting(st.Person):
        def choose(self, decision):
            each = softmax(self.beta * self.worth(decision))
            each = (1 - decision.slip) * each + decision.slip / len(each)
            chances.setdefault(self.name, []).append(each)
            return super().choose(decision)

    run = st.simulate(WORLD, person=Noting, set={"utility": STANDING, **changes})
    draws = st.infer(run, effort=0.01).fitted.draws(1)
    probabilities, agents = draws.probabilities, np.array(run.log.agents)
    pairs = pd.MultiIndex.from_arrays(agents[probabilities.made.pairs.T])
    true = {"rho": run.truth.edges.set_index(["actor", "partner"])["rho"][pairs], "theta": 2}
    mind = np.array([np.broadcast_to(true.get(name, 2), len(pairs)) for name in probabilities.free])
    expected = np.concatenate([each for name in agents for each in chances[name]])
    np.testing.assert_allclose(probabilities.of_options(1.0 * mind[None])[0], expected, atol=1e-8)


def test_refusing_a_known_hinderer_costs_less_reputation():
    def thought_after_refusing(has_seen_harm):
        named = {name: {"rho": 0} for name in ("actor", "hinderer", "witness")}
        world = WORLD | {"utility": STANDING, "named": named, "agents": 3, "groups": {}}
        watching = {"watched": 1, "count": 1, "pool": "anyone", "partner": "never"}
        society = st.Society(world, set={"witnesses": watching, "reputation.judge": "character"})
        actor, hinderer, witness = society.members
        for _ in range(5 * has_seen_harm):
            society.resolve(society.encounter(hinderer, actor), 2)
        society.history.publish()
        society.resolve(society.encounter(actor, hinderer), 0)
        return witness.belief(actor, hinderer) @ np.linspace(-1, 1, 21)

    assert thought_after_refusing(True) > thought_after_refusing(False) + 0.3


def test_a_logs_own_column_comes_first():
    log = st.read_log(choices((1, "b", "a", 0), (2, "a", "b", 1)).assign(Received=0.25))
    assert "received" not in replayed(log, "reciprocal")


def test_a_log_with_no_order_is_refused():
    log = choices((1, "b", "a", 0), (2, "a", "b", 1)).drop(columns="step")
    with pytest.raises(st.InputError, match='Add a column "step"'):
        st.infer(log, utility="reciprocal")


@pytest.fixture(scope="module")
def copycats():
    """Each of 8 pairs does what was just done to it, nine times in ten."""
    rng, last, rows = np.random.default_rng(0), np.arange(16) % 3, []
    for step in range(30):
        last = np.where(rng.random(16) < 0.85, last[np.arange(16) ^ 1], rng.integers(3, size=16))
        rows += [(step, f"p{k}", f"p{k ^ 1}", chosen) for k, chosen in enumerate(last)]
    return choices(*rows)


@pytest.fixture(scope="module")
def fit(copycats):
    return st.infer(copycats.query("step < 26"), effort=0.01)


def test_auto_finds_the_answering_and_calls_nobody_a_friend(fit):
    assert fit.model.name.startswith("reciprocal")
    assert fit.edges["verdict"].isin(["helps", "hinders"]).sum() <= 1
    assert (fit.agents["reciprocity_mean"] > 0.2).all()
    assert "answer their partner's last choice" not in fit.summary()


def test_a_forecast_uses_the_steps_before_it_and_none_after(copycats, fit):
    later = copycats.query("step >= 26").reset_index(drop=True)

    def forecast(menus):
        return (
            st.predict(fit, menus=menus).probabilities["probability"].to_numpy().reshape(4, 16, 3)
        )

    found = forecast(later)
    received = copycats.query("25 <= step < 29")["chosen"].to_numpy().reshape(4, 16)
    assert (found.argmax(axis=2) == received[:, np.arange(16) ^ 1])[
        received[:, np.arange(16) ^ 1] != 1
    ].all()
    changed = forecast(later.assign(chosen=later["chosen"].where(later["step"] < 28, 1)))
    np.testing.assert_allclose(changed[:3], found[:3])
    assert np.abs(changed[3] - found[3]).max() > 0.2


def test_a_stored_fit_forecasts_alike_and_its_people_answer_each_other(copycats, tmp_path):
    found = st.infer(copycats, tmp_path / "fit", utility="reciprocal", effort=0.01, draw=False)
    menus = copycats.query("step == 0").drop(columns="chosen")
    both = (st.predict(each, menus=menus).probabilities for each in (found, tmp_path / "fit"))
    pd.testing.assert_frame_equal(*both, atol=1e-6)
    again = st.simulate(tmp_path / "fit").log.to_frame()
    made = again.pivot(index="step", columns="actor", values="chosen")[[f"p{k}" for k in range(16)]]
    made = made.to_numpy()
    assert np.corrcoef(made[1:].ravel(), made[:-1, np.arange(16) ^ 1].ravel())[0, 1] > 0.5
    assert (made.ravel() != copycats["chosen"]).mean() > 0.3


def test_a_resumed_society_remembers():
    whole, resumed = (st.Society(WORLD, set={"utility": EVERYTHING}) for _ in range(2))
    for _ in range(6):
        whole.step()
    resumed.restore(whole.snapshot())
    whole.step()
    resumed.step()
    assert resumed.log.table().equals(whole.log.table()[-5:])
