"""What the report says must be true of the model that was fitted."""

import html
import re
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import socialtom as st
from socialtom import views
from socialtom.inference import summaries
from socialtom.studies import network_structure
from socialtom.views.definitions import definitions
from socialtom.views.estimates import estimates_figure, estimates_of
from socialtom.views.explorer import tables
from socialtom.views.explorer.page import render_page
from socialtom.views.overview import Overview

pytestmark = pytest.mark.filterwarnings("ignore::socialtom.InferenceWarning")


def frame(columns, *rows):
    return pd.DataFrame(rows, columns=columns.split())


def words_of(inference, truth=None):
    overview = Overview({inference.observer: inference}, truth)
    page = render_page(overview, {"estimates": b""})
    summary = page[page.index('<main id="summary">') : page.index("</main>")]
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", summary)).split())


def gifts(n_actors, n_each, prices=(0.5, 3.0)):
    """Each keeps 10, or pays 2 to give. Later actors give more often."""
    rng, rows = np.random.default_rng(0), []
    for event in range(n_actors * n_each):
        actor, gift = event % n_actors, 2 * rng.uniform(*prices)
        gives, who = rng.random() < 0.8 * actor / n_actors, (event, f"s{actor}", "other")
        arm = "ab"[event // n_actors % 2]
        rows += [(*who, arm, 10 - 2 * k, 5 + gift * k, k == gives) for k in (0, 1)]
    return frame("event actor partner arm actor_payoff partner_payoff chosen", *rows)


@pytest.fixture(scope="module")
def envious():
    log = gifts(4, 30)
    own, other = np.random.default_rng(0).uniform(0, 10, (2, len(log)))
    worth = pd.Series(own + 0.5 * other).groupby(log["event"])
    log = log.assign(actor_payoff=own, partner_payoff=other, chosen=worth.rank() == 2)
    return st.infer(log, utility="inequity", by="arm", effort=0.05)


@pytest.fixture(scope="module")
def factions():
    run = st.simulate("factions", agents=8, steps=60)
    return st.infer(run, observer="naive"), run.truth


def test_the_weights_that_define_rho_under_inequity_are_the_utilitys_slopes(envious):
    told, mind = definitions(envious), {"rho": 0.3, "envy": 0.8}
    assert set(told) == {"rho", "envy", "beta", "fs_alpha", "fs_beta"}
    weights = re.search(r"that is (.*) where the actor is behind, and (.*) where", told["rho"])
    for weight, other in zip(weights.groups(), ([6, 7], [2, 3]), strict=True):
        options = {"actor_payoff": 5, "partner_payoff": other}
        slope = np.diff(st.Utility.load("inequity").values(options, mind)).item()
        assert eval(weight, {}, mind) == pytest.approx(slope)


def test_a_users_formula_is_given_no_meaning_even_under_a_built_in_name():
    parameters = {"rho": {"range": [0, 2]}, "fs_alpha": {"range": [0, 1]}}
    utility = st.Utility("actor_payoff - rho * partner_payoff**fs_alpha", parameters, "linear")
    found = st.infer(gifts(2, 4), utility=utility, beta=1, effort=0.05)
    assert not re.search("weight|regard|Fehr|worked out", " ".join(definitions(found).values()))
    assert "fs_alpha was inferred for each agent" in found.summary()


def test_theta_is_defined_only_where_it_was_inferred():
    run = st.simulate("village", agents=8, steps=10)
    assert "theta is how much" in words_of(st.infer(run))
    assert "theta" not in words_of(st.infer(run, observer="naive"))


def test_published_parameters_are_told_as_derived(envious):
    assert "fs_alpha was worked out from rho and envy" in envious.summary()
    assert "envy was inferred" in envious.summary()
    titles = {ax.get_title() for ax in estimates_figure(estimates_of(envious)).axes}
    assert {"envy", "fs_beta (from rho and envy)"} <= titles


def test_the_methods_give_the_conditions_and_the_priors(envious):
    text = views.methods_text(envious)
    for told in (
        "one rho for each tie in each condition",
        "We let rho, envy and beta differ by arm (baseline: a).",
        "usual stakes",
        "uniform from -4 to 4 for rho",
        "log-uniform",
        "half-t",
    ):
        assert told in text


def test_the_ces_formula_in_the_methods_gives_the_utilitys_values():
    found = st.infer(gifts(2, 6), utility="ces", beta=1, effort=0.05)
    parts = re.search(
        r"option was (.*), where r = (.*) and w = (.*?)\. ", views.methods_text(found)
    )
    options = {"actor_payoff": 3.0, "partner_payoff": 7.0}
    for mind in {"rho": 0.4, "elasticity": 0.5}, {"rho": 0.4, "elasticity": 3.0}:
        r, w = (eval(parts[k], {}, mind) for k in (2, 3))
        worth = eval(parts[1], {"r": r, "w": w}, options)
        assert worth == pytest.approx(st.Utility.load("ces").values(options, mind))


def test_only_a_run_with_several_partners_sums_over_them(factions):
    found = st.infer(st.simulate("commons", agents=4, steps=4), effort=0.05)
    assert "the sum, over those partners, of rho * partner_payoff" in views.methods_text(found)
    assert "several partners" not in views.methods_text(factions[0])
    assert "without the interval" not in views.methods_text(found)  # a run's model is known


def test_a_sample_a_common_beta_and_untried_models_are_told_as_such(monkeypatch):
    monkeypatch.setattr("socialtom.inference.contest.selection.MOST_CHOICES", 160)
    found = st.infer(gifts(30, 8, prices=(2, 2)), rho="-2:2:21")  # a grid bars other utilities
    words = words_of(found)
    assert len(found.fit) == 20
    assert "a sample: 20 of the 30 actors" in words
    assert "sample of the 30 actors" in views.plot_fit(found).get_title()
    assert "Only “linear” could be tried." in words
    assert "not tried: a grid was given" in words
    assert "We compared" not in words
    assert not re.search(r"\b(nan|NA)\b", words)
    assert "Everyone shares one beta" in words
    assert "inferred for each" not in words + found.summary()
    assert "empirical Bayes" not in words


def test_a_model_that_was_ruled_out_is_not_said_to_be_unconvincing():
    table = frame(
        "model parameters log_likelihood gain gain_se taken reason",
        ("linear", 1, -0.8, 0.0, 0.0, True, "taken: the simplest"),
        ("ces", None, None, None, None, False, "not tried: it has no value"),
        ("lapses", 2, -0.5, 0.3, 0.01, False, "ruled out: they all go one way"),
    )
    assert tables.comparison(SimpleNamespace(comparison=table)).sentences == [
        "Of 2 models that were tried, “linear” was taken.",
        "“lapses” scores higher, but was ruled out.",
    ]
    names = [label.get_text() for label in views.plot_comparison(table).get_yticklabels()]
    assert names == ["lapses (ruled out)", "linear (taken)", "ces (not tried)"]


EFFECTS = frame(
    "parameter column level mean low high difference difference_low difference_high among mixed",
    ("rho", "shirt", "blue", -0.61, -0.7, -0.5, 0, 0, 0, "12 partners", True),
    ("rho", "shirt", "red", -0.41, -0.5, -0.3, 0.2, 0.1, 0.3, "12 partners", True),
    ("beta", "shirt", "blue", 2.0, 1.0, 3.0, 0, 0, 0, "", True),
    ("beta", "shirt", "red", 9.0, 8.0, 10.0, 7.77, -1.0, 8.0, "", False),
).assign(interaction=False)


def test_an_effect_says_what_it_was_judged_against_and_needs_mixed_chains():
    found = tables.effects(EFFECTS)
    for told in found.sentences, summaries.of_effects(EFFECTS, {}):
        assert "against the spread between 12 partners" in told[0]
        assert "no finding" in told[1]
    assert "7.77" not in found.table.to_string() + " ".join(told)
    assert "no finding" in views.plot_effects(EFFECTS, "beta").texts[0].get_text()
    agreed = EFFECTS[2:].assign(difference_low=[0, 7.0])
    for told in tables.effects(agreed).sentences, summaries.of_effects(agreed, {}):
        assert "7.77" not in told[0] and "no finding" in told[0]


@pytest.mark.parametrize(("sign", "barred"), [(1, "could_hinder"), (-1, "could_help")])
def test_no_mean_rho_is_claimed_on_a_side_that_no_option_could_show(sign, barred):
    effects = EFFECTS[:2].assign(mean=sign * EFFECTS["mean"])
    population = {"rho": {"mean": {"estimate": -0.61 * sign, "low": -1, "high": 1}}}
    estimates = frame("parameter actor partner mean sd low high", ("rho", "a", "b", 0, 1, -1, 1))
    for could in True, False:
        settings = {barred: could, "population": population}
        study = SimpleNamespace(effects=effects, settings=settings)
        for told in (
            tables.effects(study).table.to_string(),
            tables.spread(estimates_of(estimates), settings).table.to_string(),
            summaries.of_effects(effects, settings)[0],
            str(views.plot_effects(study).lines[0].get_xdata()),
        ):
            assert ("0.61" in told) == could


def test_there_is_one_reciprocity_and_none_among_those_who_answer_in_kind(factions):
    found, plain = factions[0], "regard given with regard returned"
    words = words_of(found)
    assert "dyadic reciprocity" in words
    assert plain not in words
    assert plain in words_of(replace(found, relations=None))
    answering = replace(found, settings={**found.settings, "answers_in_kind": True})
    shares = found.relations[found.relations["component"].str.endswith("share")]
    for relations in None, shares:
        assert "eciprocity" not in words_of(replace(answering, relations=relations))


def test_true_factions_that_the_observer_missed_are_told_apart_from_its_own(factions):
    found, truth = factions
    camp = truth.edges[["actor", "partner"]] < "p3"
    rho = np.where(camp["actor"] == camp["partner"], 0.5, -0.5)
    truth = replace(truth, edges=truth.edges.assign(rho=rho))
    edges = found.edges.assign(verdict=["hinders"] + ["unknown"] * (len(found.edges) - 1))
    words = words_of(replace(found, edges=edges), truth)
    assert "the naive observer found do not divide into factions" in words
    assert "the true ties divide into 2 factions, of 5 and 3 agents" in words


def test_a_tie_has_the_sign_of_its_verdict_in_pictures_and_statistics():
    ties = frame(
        "actor partner rho_mean p_help verdict reason",
        ("a", "b", 0.9, 1.0, "helps", "choices and interval"),
        ("b", "c", 0.9, 1.0, "helps", "choices and interval"),
        ("c", "a", -0.9, 0.5, "helps", "choices alone"),
    )
    assert network_structure(ties).summary.loc["balance", "mean"] == 1
    arrows = views.plot_network(ties).collections[0].get_facecolors()
    assert np.ptp(arrows, axis=0) == pytest.approx(0, abs=0.01)
    image = views.plot_matrix(ties).images[0]
    cells = image.to_rgba(image.get_array().compressed())
    assert (cells[:, 2] > cells[:, 0] + 0.05).all()
