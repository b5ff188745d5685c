import re
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex

import socialtom as st
from socialtom import InputError, style, views
from socialtom.inference.axes import Cells
from socialtom.views.estimates import estimates_of
from socialtom.views.explorer import tables
from socialtom.views.explorer.payload import _bars
from socialtom.views.findings import MINUS, interval_text

pytestmark = pytest.mark.filterwarnings("ignore::socialtom.InferenceWarning")


def frame(columns, *rows):
    return pd.DataFrame(rows, columns=columns.split())


STUDY = SimpleNamespace(
    edges=frame("actor partner verdict", ("a", "x", "helps"), ("$b$", "x", "unknown")),
    estimates=frame(
        "parameter actor partner mean sd low high",
        ("rho", "a", "x", 0.5, 0.1, 0.3, 0.7),
        ("rho", "$b$", "x", -0.9, 0.6, -1.9, 0.1),
        ("k", "a", None, 0.07, 0.01, 0.05, 0.09),
        ("k", "$b$", None, np.nan, np.nan, np.nan, np.nan),
        ("lapse", None, None, 0.15, 0.1, 0.05, 0.3),
    ),
    effects=frame(
        "parameter column level mean low high difference difference_low difference_high",
        ("rho", "seen", "no", 0.1, 0.0, 0.2, 0, 0, 0),
        ("rho", "seen", "yes", 0.3, 0.2, 0.4, 0.2, 0.1, 0.3),
        ("k", "seen", "no", 0.5, 0.3, 0.7, 0, 0, 0),
        ("k", "seen", "yes", 0.4, 0.2, 0.6, -0.1, -0.3, 0.1),
    ),
)


def test_estimates_are_ranked_with_their_intervals_and_coloured_by_verdict():
    ax = views.plot_estimates(STUDY)
    helps, unknown = ax.collections
    assert helps.get_segments()[0].tolist() == [[0.3, 2], [0.7, 2]]
    assert unknown.get_segments()[0].tolist() == [[-1.9, 1], [0.1, 1]]
    assert to_hex(ax.lines[0].get_color()).upper() == style.HELP
    assert np.ptp(unknown.get_color()[0][:3]) == 0
    assert ax.get_yticklabels()[0].get_text() == r"\$b\$"


def test_the_histogram_counts_everyone_once():
    values, edges, _ = views.plot_spread(STUDY).patches[-1].get_data()
    assert values.sum() == 2
    assert values[np.searchsorted(edges, [-0.9, 0.5]) - 1].tolist() == [1, 1]


def test_each_persons_row_joins_its_ties_parameters_to_its_own():
    estimates, known = estimates_of(STUDY), {"estimate": 0.4, "low": 0.2, "high": 0.6}
    people = tables.people(estimates).table.set_index("actor")
    assert people.loc["a"].tolist() == ["x", "0.50 [0.30, 0.70]", "helps", "0.070 [0.050, 0.090]"]
    assert people.loc["$b$", "k"] == "unknown"
    spread = tables.spread(estimates, {"population": {"rho": dict.fromkeys(["mean", "sd"], known)}})
    assert spread.table["the population's sd"].tolist() == ["0.40 [0.20, 0.60]", ""]
    assert spread.table["median"].tolist() == [f"{MINUS}0.20", "0.070"]
    assert spread.sentences == ["Everyone shares one lapse: 0.15 [0.05, 0.30]."]


def test_only_a_difference_whose_interval_leaves_out_zero_is_told():
    told = tables.effects(STUDY.effects).sentences
    assert told[0] == "rho is higher where seen is yes than where it is no: +0.20 [+0.10, +0.30]."
    assert told[1].startswith("Of 2 differences, 1 has")
    assert tables.effects(STUDY.effects[2:]).sentences[0].startswith("No difference was shown")
    assert views.plot_effects(STUDY, "k").lines[0].get_xdata().tolist() == [0.5, 0.4]


def test_an_end_just_past_zero_is_not_rounded_onto_it():
    assert interval_text(0.2, 0.003, 0.4) == "0.200 [0.003, 0.400]"
    assert interval_text(0.2, -0.003, 0.4) == f"0.200 [{MINUS}0.003, 0.400]"


def test_what_cannot_be_drawn_is_named():
    with pytest.raises(InputError, match=r'no estimates of "roh".*rho'):
        views.plot_estimates(STUDY, "roh")
    with pytest.raises(InputError, match='no column "label"'):
        views.plot_effects(STUDY, column="label")
    with pytest.raises(InputError, match="no table `comparison`"):
        views.plot_comparison(STUDY)
    with pytest.raises(InputError, match='no column "observed"'):
        views.plot_fit(STUDY.effects)


def test_a_flat_density_on_an_uneven_grid_is_drawn_flat():
    grid = np.r_[np.linspace(-8, -1.5, 14), np.linspace(-1, 1, 201), np.linspace(1.5, 8, 14)]
    edges = Cells.around(grid).edges
    bars = _bars(np.diff(edges)[None] / np.ptp(edges))[0]
    ends = bars["first"] + bars["stride"] * np.arange(len(bars["chances"]) + 1)
    density = np.array(bars["chances"]) / 1e4 / np.diff(edges[ends.clip(max=len(grid))])
    assert density == pytest.approx(1 / 16.5, rel=0.03)


def dictators(actors, partners):
    rng, rows = np.random.default_rng(0), []
    for event in range(12 * actors * partners):
        actor, partner = event % actors, event // actors % partners
        cost = rng.uniform(0.2, 2)
        gives = rng.random() < (0.9 if actor % 2 else 0.02)
        who = event, f"s{actor}", f"s{actor}-{partner}" if partners > 1 else "other"
        rows += [(*who, -cost * gift, 3 * gift, gift == gives) for gift in (0, 1)]
    return frame("event actor partner actor_payoff partner_payoff chosen", *rows)


@pytest.mark.parametrize("partners", [1, 2])
def test_a_network_is_drawn_only_where_there_is_one(tmp_path, partners):
    found = st.infer(dictators(6, partners), tmp_path, utility="linear")
    pictures = {path.stem for path in tmp_path.glob("*.png")}
    assert "estimates" in pictures
    assert pictures & {"network", "matrix"} == ({"network"} if partners > 1 else set())
    page = (tmp_path / "report.html").read_text("utf-8")
    summary = re.sub(r'src="[^"]*"', "", page[page.index('id="summary"') : page.index("</main>")])
    assert not re.search(r"\b(nan|None|witnesses think|factions|Reciprocity)\b", summary)
    assert '<b class="hinders">0</b>' in summary
    assert found.limits
    assert summary.index("could not show") < summary.index("tiles")
    graph = (tmp_path / "network.graphml").read_text("utf-8")
    assert ">unknown<" in graph
    assert not re.search("theta|nan", graph)


def test_a_utility_without_rho_has_its_findings_and_no_verdicts(tmp_path):
    log = dictators(6, 1).assign(arm=lambda log: np.where(log["actor"] < "s3", "<a>", "$b$"))
    parameters = {"warmth": {"range": [0, 2], "per": "actor"}}
    utility = st.Utility("actor_payoff + warmth * partner_payoff", parameters)
    found = st.infer(log, tmp_path, utility=utility, by="arm", beta=2, effort=0.1)
    assert {path.stem for path in tmp_path.glob("*.png")} == {
        *("estimates", "effects", "fit", "traces", "ranks", "predictive")
    }
    page = re.sub(r'src="[^"]*"', "", (tmp_path / "report.html").read_text("utf-8"))
    assert not re.search(r"\b(nan|rho|verdict)\b|<a>|<script", page)
    assert interval_text(*found.effects.loc[0, ["mean", "low", "high"]]) in page
    assert "one warmth for each actor in each condition" in page
    assert "uniform from 0 to 2 for warmth" in page
    assert "We let warmth differ by arm (baseline: " in page
    with pytest.raises(InputError, match="has no rho"):
        views.plot_network(found)


def test_the_methods_follow_the_settings():
    log = dictators(4, 1)
    text = views.methods_text(
        st.infer(log, utility="linear", beta=1.5, rho="-1:1:11", prior="uniform")
    )
    for told in (
        "48 choices by 4 actors",
        "fixed at 1.5",
        "uniform",
        "11 values of rho from -1 to 1",
    ):
        assert told in text
    assert "theta" not in text
    run = st.simulate("village", agents=8, steps=10)
    assert "theta" in views.methods_text(st.infer(run))
    assert "theta" not in views.methods_text(st.infer(run, observer="naive"))
