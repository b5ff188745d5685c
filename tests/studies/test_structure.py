from itertools import combinations, product
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from socialtom import InputError
from socialtom.logs.log import SCHEMA, Log
from socialtom.studies import conduct_gaps, network_structure
from socialtom.studies.networks import structure


def ties(*rows):
    return pd.DataFrame(rows, columns=["actor", "partner", "rho"])


def random_ties(seed, n):
    rng = np.random.default_rng(seed)
    rho = rng.uniform(-1, 1, (n, n)) * (rng.random((n, n)) < 0.6) * (1 - np.eye(n))
    return rho, ties(*[(str(i), str(j), rho[i, j]) for i, j in np.argwhere(rho)])


def test_a_small_network_by_hand():
    # Sides: ab +1.5, bc +0.5, ac +0.5, ad -1, bd +1, and cd cancels. abc is balanced; abd is not.
    warm = ("a", "b", 1), ("b", "a", 0.5), ("b", "c", 0.5), ("c", "a", 0.5), ("d", "b", 1)
    cold = ("a", "d", -1), ("c", "d", 0.5), ("d", "c", -0.5)
    summary = network_structure(ties(*warm, *cold)).summary
    found = summary["mean"]
    assert found["triangles"] == 2
    assert found["balance"] == 0.5
    assert found["balance_by_chance"] == pytest.approx(0.8**3 + 3 * 0.8 * 0.2**2)
    assert found["faction_fit"] == pytest.approx(3.5 / 4.5)
    # (1, .5) and (.5, -.5) both ways: the mean is .375, E[xy] is .125 and E[x^2] is .4375.
    assert found["reciprocity"] == pytest.approx((0.125 - 0.375**2) / (0.4375 - 0.375**2))
    assert summary["low"].equals(summary["high"])


@pytest.mark.parametrize("seed", range(6))
def test_triangles_and_factions_match_brute_force(seed):
    rho, table = random_ties(seed, 7)
    weight = rho + rho.T
    signs = [
        np.sign(weight[i, j] * weight[j, k] * weight[i, k]) for i, j, k in combinations(range(7), 3)
    ]
    groups = np.array(list(product(*[range(k + 1) for k in range(7)])))
    together = groups[:, :, None] == groups[:, None, :]
    best = (np.abs(weight) * (together == (weight > 0))).sum(axis=(1, 2)).max()
    found = network_structure(table).summary["mean"]
    assert found["triangles"] == np.count_nonzero(signs)
    assert found["balance"] == pytest.approx(signs.count(1) / np.count_nonzero(signs))
    assert found["faction_fit"] == pytest.approx(best / np.abs(weight).sum())


def test_the_highland_tribes_form_their_three_known_alliances(shared):
    table = pd.read_csv(shared / "data/batagelj2003/tribes.csv")
    found = network_structure(ties(*table[["source", "target", "weight"]].to_numpy()))
    assert found.summary["mean"]["balance"] == pytest.approx(59 / 68)
    assert found.factions["faction"].value_counts().to_dict() == {1: 7, 2: 5, 3: 4}


def test_only_real_factions_fit_better_than_chance():
    _, table = random_ties(0, 20)
    found = network_structure(table).summary["mean"]
    assert found["faction_fit"] == pytest.approx(found["faction_fit_by_chance"], abs=0.04)
    alike = table["actor"].astype(int) % 2 == table["partner"].astype(int) % 2
    found = network_structure(table.assign(rho=alike - 0.5)).summary["mean"]
    assert found["faction_fit"] == 1 > found["faction_fit_by_chance"] + 0.2


def test_there_is_no_faction_where_none_divides_the_network():
    _, table = random_ties(0, 20)
    rooms = [(f"{room}{a}", f"{room}{b}", 1) for room in "xy" for a, b in combinations("1234", 2)]
    for undivided in table, table.assign(rho=table["rho"].abs()), ties(*rooms):
        found = network_structure(undivided)
        assert not found.factions["faction"].any()
        assert found.summary.loc["factions"].tolist() == [0, 0, 0]


def test_only_ties_with_a_verdict_have_a_sign():
    pairs = [(a, b) for a, b in product(range(8), repeat=2) if a != b]
    table = ties(*[(str(a), str(b), 1 if a % 2 == b % 2 else -1) for a, b in pairs])
    warm = table["rho"] > 0
    feud = network_structure(table.assign(verdict=np.where(warm, "helps", "hinders")))
    assert feud.summary["mean"][["factions", "triangles"]].tolist() == [2, 56]
    clubs = network_structure(table.assign(verdict=np.where(warm, "helps", "unknown")))
    assert clubs.summary["mean"][["factions", "triangles"]].tolist() == [0, 8]
    unknown = network_structure(table.assign(verdict="unknown")).summary["mean"]
    assert unknown[["reciprocity", "balance", "faction_fit"]].isna().all()


def test_uncertainty_is_that_of_the_posterior():
    # Two warm triangles, and x, who is for the first and against the second with chance 0.7.
    sure = [(*pair, 1.0) for group in ("abc", "def") for pair in combinations(group, 2)]
    table = ties(*sure, ("a", "d", -1.0), ("x", "a", 0.4), ("x", "d", -1.0))
    chance = (table["rho"].to_numpy() + 1) / 2
    inference = SimpleNamespace(
        edges=table, rho=np.array([-1.0, 1.0]), posterior=np.c_[1 - chance, chance]
    )
    found = network_structure(inference, draws=600)
    assert found.summary.loc["balance"].tolist() == pytest.approx([2.7 / 3, 2 / 3, 1], abs=0.02)
    certainty = found.factions.set_index("agent")["certainty"]
    assert certainty.pop("x") == pytest.approx(0.7, abs=0.06)
    assert (certainty == 1).all()
    assert network_structure(inference, draws=600).draws.equals(found.draws)


def test_a_large_network_without_factions_is_searched_in_only_some_draws(monkeypatch):
    _, table = random_ties(0, 60)
    chance = 0.5 + 0.45 * np.sign(table["rho"].to_numpy())
    inference = SimpleNamespace(
        edges=table, rho=np.array([-1.0, 1.0]), posterior=np.c_[1 - chance, chance]
    )
    every = network_structure(inference, draws=30)
    monkeypatch.setattr(structure, "_LARGE", 100)
    some = network_structure(inference, draws=30)
    assert some.draws.count()[["faction_fit", "balance"]].tolist() == [10, 30]
    assert some.summary["mean"].to_numpy() == pytest.approx(every.summary["mean"], 0.03, 0.02)


def test_what_is_undefined_is_nan():
    found = network_structure(ties(("a", "b", 1), ("a", "c", -1))).summary["mean"]
    assert found[["reciprocity", "balance", "balance_by_chance"]].isna().all()
    assert found["factions"] == 0
    assert network_structure(ties()).factions.empty


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (ties(("a", "b", 1), ("a", "b", 0)), '"a" to "b" is listed twice'),
        (ties(("a", "a", 1)), "to itself"),
        (ties(("a", None, 1)), "has no name"),
        (ties(("a", "b", "much")), "rho is not a number"),
        (ties(("a", "b", 1)).drop(columns="partner"), 'no column "partner"'),
        (ties(("a", "b", 1)).assign(verdict="kind"), 'the verdict "kind" is none of'),
        ("edges.csv", "expected an Inference"),
    ],
)
def test_bad_ties_are_refused(table, message):
    with pytest.raises(InputError, match=message):
        network_structure(table)


def log_of(*decisions):
    rows = [
        {"actor": actor, "partner": partner, "chosen": chosen, "partner_payoff": [-2.0, 0.0, 2.0]}
        | {"witnesses": ["w"] * seen}
        | dict(*more)
        for actor, partner, seen, chosen, *more in decisions
    ]
    halves = rows[: len(rows) // 2], rows[len(rows) // 2 :]
    return Log.of("test", [pa.Table.from_pylist(half, SCHEMA) for half in halves])


def test_conduct_is_compared_within_pairs():
    two_faced = [("h", "p", True, 2), ("h", "p", True, 1), *[("h", "p", False, 0)] * 2]
    no_choice = [("h", "p", False, 0, {"partner_payoff": [1.0, 1.0]})]
    # Kind to a friend who is mostly met in public, and cruel to an enemy mostly met in private.
    steady = [("s", "friend", seen, 2) for seen in (True, True, True, False)]
    steady += [("s", "enemy", seen, 0) for seen in (True, False, False, False)]
    found = conduct_gaps(log_of(*steady, *two_faced, *no_choice, ("loner", "p", False, 1)))
    assert found["agent"].tolist() == ["h", "s"]
    margin = 1.645 * np.sqrt((0.125 + 0.25) / 2 / 2 + 0.25 / 2 / 2)
    assert found.iloc[0, 1:].tolist() == pytest.approx(
        [2, 2, 0.75, 0, 0.75, 0.75 - margin, 1], 1e-3
    )
    assert found["gap"][1] == 0


def test_gap_intervals_cover_the_truth_when_private_choices_are_few_and_varied():
    rng = np.random.default_rng(0)
    choices = [
        (str(actor), str(partner), seen, 2 if seen else int(rng.integers(3)))
        for actor, partner, seen in product(range(200), range(3), [True] * 20 + [False] * 8)
    ]
    found = conduct_gaps(log_of(*choices))
    assert 0.84 < ((found["gap_low"] < 0.5) & (found["gap_high"] > 0.5)).mean() < 0.96


def test_a_choice_is_public_if_the_actor_thought_so():
    wary = ("a", "p", False, 2, {"suspected": ["v", "w"], "chances": [0.4, 0.4]})
    caught = ("a", "p", True, 0, {"suspected": ["w"], "chances": [0.1]})
    assert conduct_gaps(log_of(wary, caught))["gap"].tolist() == [1]


def test_a_log_without_witnesses_has_no_gaps():
    assert conduct_gaps(log_of(("a", "p", False, 0), ("a", "p", False, 1))).empty
    assert conduct_gaps(log_of()).empty
