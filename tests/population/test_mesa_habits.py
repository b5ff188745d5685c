"""What a Mesa user expects of a model, on every supported Mesa."""

import copy
import gc
import inspect
import pickle
import weakref

import mesa
import numpy as np
import pandas as pd
import pytest

import socialtom as st

pytestmark = pytest.mark.mesa

BUSY = {"turnover": {"leave": 0.05, "refill": True}, "gossip.chance": 0.2, "change.drift": 0.02}


class Saint(st.Person):
    def utility(self, decision):
        return [100.0 * paid for paid in decision.partner_payoff]


def log_of(society):
    society.run_model()
    return society.log.table()


def test_the_default_collector_agrees_with_the_log_and_the_truth():
    society = st.Society("village", steps=5)
    log = log_of(society).to_pandas()
    given = pd.Series([row.partner_payoff[row.chosen] for row in log.itertuples()])
    found = society.datacollector.get_model_vars_dataframe()
    assert found["helping"][1:].tolist() == (given > 0).groupby(log["step"]).mean().tolist()
    assert found["harming"][1:].tolist() == (given < 0).groupby(log["step"]).mean().tolist()
    agents, edges = society.truth.agents, society.truth.edges
    assert found.iloc[-1][["population", "payoff", "theta", "rho"]].tolist() == pytest.approx(
        [40, agents["payoff"].mean(), agents["theta"].mean(), edges["rho"].mean()]
    )


def test_a_collector_of_ones_own_is_filled_only_by_its_owner():
    society = st.Society("village")
    society.datacollector = mesa.DataCollector({"clock": "clock"})
    society.step()
    society.datacollector.collect(society)
    assert society.datacollector.model_vars == {"clock": [1]}


def test_rng_is_the_seed():
    def log(**given):
        return log_of(st.Society("village", steps=2, **given))

    assert log(rng=np.int64(3)) == log(seed=3) != log()
    assert log() == log(seed=0) and log(rng=None) != log(rng=None)
    assert log(rng=np.random.default_rng(1)) == log(rng=np.random.default_rng(1))
    with pytest.raises(st.InputError, match="not both"):
        log(rng=1, seed=2)


@pytest.mark.filterwarnings("ignore:The `iterations` keyword")
def test_a_batch_gives_different_runs_and_can_be_repeated():
    def batch():
        keys = {"steps": 4, "witnesses.watched": [0.1, 1]}
        return pd.DataFrame(mesa.batch_run(st.Society, keys, iterations=3, display_progress=False))

    rows = batch()
    assert len(rows) == rows["payoff"].nunique() == 6 and rows.equals(batch())


def batch_payoffs(model, parameters, **options):
    rows = mesa.batch_run(model, {"steps": 3} | parameters, display_progress=False, **options)
    return [row["payoff"] for row in sorted(rows, key=lambda row: row["RunId"])]


def test_a_batch_takes_the_seeds_that_are_listed():
    expected = [batch_payoffs(st.Society, {"seed": seed})[0] for seed in (1, 2, 3)]
    assert len(set(expected)) == 3
    assert batch_payoffs(st.Society, {"rng": [1, 2, 3]}) == expected
    assert batch_payoffs(st.Society, {"seed": [1, 2, 3]}) == expected
    assert "seed" not in inspect.signature(st.Society).parameters
    if "rng" not in inspect.signature(mesa.batch_run).parameters:  # before Mesa 3.4
        return
    assert batch_payoffs(st.Society, {}, rng=[1, 2, 3]) == expected
    assert batch_payoffs(st.Society, {"rng": [1, 2, 3]}, number_processes=2) == expected

    class Village(st.Society):
        def __init__(self, steps, rng=None):
            super().__init__("village", steps=steps, rng=rng)

    with pytest.raises(st.InputError, match=r"batch_run\(..., rng="):
        batch_payoffs(Village, {"rng": [1, 2, 3]})


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda one: pickle.loads(pickle.dumps(one))])
@pytest.mark.parametrize(
    ("name", "keys"),
    [("village", BUSY), ("village", {"agents": 1500}), ("market", BUSY), ("honesty", {})],
)
def test_a_copy_goes_on_to_the_same_log(clone, name, keys):
    society = st.Society(name, steps=6, set=keys)
    for _ in range(3):
        society.step()
    twin = clone(society)
    for one in (society, twin):
        one.members[1].remove()
        st.Person(one)
    assert log_of(twin) == log_of(society) and twin.steps == 6
    assert twin.truth.agents.equals(society.truth.agents)
    ids = [agent.unique_id for agent in twin.agents]
    assert ids == [agent.unique_id for agent in society.agents] and len(set(ids)) == len(ids)


def test_a_discarded_model_is_freed():
    society = st.Society("village")
    society.step()
    society = weakref.ref(society)
    gc.collect()
    assert society() is None


def test_simulate_run_and_sweep_take_a_person(tmp_path):
    small = {"agents": 8, "steps": 5}
    assert set(
        st.simulate("village", tmp_path / "a", person=Saint, **small).log.to_frame().chosen
    ) == {1}
    with pytest.raises(st.InputError, match="overwrite"):  # it is not the plain run
        st.simulate("village", tmp_path / "a", **small)
    result = st.run("village", person=Saint, observers=["naive"], workers=1, **small)
    assert set(result.log.to_frame()["chosen"]) == {1}
    plan = {"world": "village", "observers": ["naive"], "set": small, "vary": {"seed": [0]}}
    swept = st.sweep(plan, tmp_path / "b", person=Saint, workers=1, draw=False)
    assert swept.results["rmse"].item() == pytest.approx(result.scores["rmse"].item())
    with pytest.raises(st.InputError, match="Python code"):
        st.sweep(plan, tmp_path / "b", workers=1, draw=False)
    with pytest.raises(st.InputError, match="give a subclass"):
        st.simulate("village", person=mesa.Agent)


@pytest.mark.parametrize(
    ("method", "returned", "message"),
    [
        ("utility", None, "returned nothing"),
        ("utility", [0, np.nan, 1], "Each must be finite"),
        ("utility", 3.0, "returned 3.0"),
        ("worth", [0, 1], "returned 2 values"),
        ("worth", [-np.inf] * 3, "one must be left"),
        ("worth", "abc", "returned 'abc'"),
        ("choose", None, "returned nothing"),
        ("choose", np.nan, "returned nan"),
        ("choose", -1, "option -1"),
        ("pick_partner", None, "returned nothing"),
        ("pick_partner", "p01", "another Person"),
    ],
)
def test_a_bad_override_is_explained_by_method_and_agent(method, returned, message):
    person = type("Mine", (st.Person,), {method: lambda self, *_: returned})
    with pytest.raises(st.InputError, match=rf'Mine.{method}\(\), for agent "p\d+".*{message}'):
        st.Society("village", person=person).step()
