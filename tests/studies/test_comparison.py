import numpy as np
import pandas as pd
import pytest
from scipy import stats

from socialtom import InputError, studies
from socialtom.studies.scoring import statistics
from socialtom.studies.scoring.models import TrainingRatings
from socialtom.studies.scoring.validation import cross_validate, held_out_groups

X = np.linspace(0.1, 2, 12)


def predicted(result, model, measure="m"):
    rows = result.predictions
    return rows[(rows.model == model) & (rows.measure == measure)].prediction.to_numpy()


def test_weighted_statistics_equal_scipy_on_the_expanded_resample():
    rng = np.random.default_rng(0)
    x, y = rng.integers(0, 6, (2, 20)).astype(float)
    weights = statistics.resample([str(i // 2) for i in range(20)], seed=0)[:5]
    assert (weights[:, ::2] == weights[:, 1::2]).all()
    for row, counts in enumerate(weights.astype(int)):
        a, b = np.repeat(x, counts), np.repeat(y, counts)
        assert statistics.pearson(x, y, weights)[row] == pytest.approx(stats.pearsonr(a, b)[0])
        assert statistics.spearman(x, y, weights)[row] == pytest.approx(stats.spearmanr(a, b)[0])
        assert statistics.rmse(x, y, weights)[row] == pytest.approx(np.mean((a - b) ** 2) ** 0.5)


def test_bootstrap_interval_is_near_fishers():
    x, noise = np.random.default_rng(1).normal(size=(2, 400))
    r = studies.score(x, x + noise).r
    assert (r.low, r.high) == pytest.approx(
        tuple(stats.pearsonr(x, x + noise).confidence_interval()), abs=0.015
    )


def test_intervals_from_eight_items_hold_the_true_r_about_as_often_as_they_should():
    pairs = np.random.default_rng(7).normal(size=(300, 2, 8))
    found = [studies.score(x, x + noise).r for x, noise in pairs]
    assert np.mean([r.low <= 0.5**0.5 <= r.high for r in found]) > 0.93


def test_a_constant_has_no_correlation():
    assert np.isnan(studies.score(np.full(12, 0.1), X).r.value)


def test_the_ceiling_is_what_a_perfect_model_scores_and_reliability_is_its_square():
    rng = np.random.default_rng(2)
    truth = rng.normal(size=1500)
    values = truth + rng.normal(scale=10**0.5, size=(10, 1500))  # half of the mean is noise
    ratings = studies.Ratings("m", range(1500), values)
    row = studies.compare(ratings, [studies.Fixed("truth", {"m": truth})]).score("m", "truth")
    assert row.reliability == pytest.approx(0.5, abs=0.04)
    assert row.ceiling == pytest.approx(row.r, abs=0.03)


def test_least_squares_leave_one_out_equals_the_closed_form():
    rng = np.random.default_rng(3)
    cues, y = rng.normal(size=(12, 2)), rng.normal(size=12)
    model = studies.Regression("cues", {"m": cues}, penalties=[0])
    result = studies.compare(studies.Ratings("m", range(12), y), [model])
    design = np.c_[np.ones(12), cues]
    hat = design @ np.linalg.pinv(design)
    assert predicted(result, "cues") == pytest.approx(y - (y - hat @ y) / (1 - hat.diagonal()))
    assert result.score("m", "cues").n_fitted == 3


def test_inner_validation_picks_the_penalty_that_scikit_learn_picks():
    from sklearn import linear_model, model_selection, pipeline, preprocessing

    rng = np.random.default_rng(4)
    cues = rng.normal(size=(20, 15))
    y, names = cues[:, 0] + rng.normal(size=20), tuple(f"{i:02}" for i in range(20))
    model = studies.Regression("ridge", {"m": cues})
    search = model_selection.GridSearchCV(
        pipeline.make_pipeline(preprocessing.StandardScaler(), linear_model.Ridge()),
        {"ridge__alpha": model.penalties},
        scoring="neg_mean_squared_error",
        cv=model_selection.PredefinedSplit(np.arange(20) % 10),
    ).fit(cues, y)
    fit = model.fit({"m": TrainingRatings(names, names, y)})
    assert fit.predictions["m"] == pytest.approx(search.predict(cues))
    assert min(model.penalties) < fit.parameters["m"]["penalty"] < max(model.penalties)


@pytest.mark.parametrize(
    "model",
    [
        studies.Grid("a", lambda k: {"m": X**k}, {"k": [0.5, 1, 2, 4]}, rescale=True),
        studies.Regression("a", {"m": np.c_[X, X**2]}),
        studies.Logistic("a", {"m": X[::2]}),
    ],
)
def test_a_groups_predictions_do_not_depend_on_its_own_ratings(model):
    groups = tuple(str(i // 4) for i in range(12))
    before, after = (
        cross_validate(
            model, {"m": TrainingRatings(tuple("abcdefghijkl"), groups, y)}, None, 0
        ).predictions["m"]
        for y in (X, np.r_[9, 1, 7, 3, X[4:]])
    )
    assert after[:4] == pytest.approx(before[:4])
    assert after[4:] != pytest.approx(before[4:])


def test_a_grid_shares_parameters_unless_told_otherwise_and_predicts_each_setting_once():
    calls = []

    def predict(power, gain):
        calls.append((power, gain))
        return {"m": gain * X**power, "n": gain * X**power}

    ratings = [studies.Ratings("m", range(12), X**2), studies.Ratings("n", range(12), 3 * X**2)]
    grid = {"power": [1, 2, 3], "gain": [1, 3]}
    apart = studies.Grid("g", predict, grid, per_measure=["gain"], criterion="rmse")
    result = studies.compare(ratings, [apart])
    assert list(result.parameters.value) == [2, 1, 2, 3]
    assert list(result.scores.rmse) == [0, 0]
    assert len(calls) == 6
    shared = studies.compare(ratings, [studies.Grid("g", predict, grid, criterion="rmse")])
    assert shared.parameters.groupby("parameter").value.nunique().max() == 1


@pytest.mark.parametrize("n_options", [2, 3])
def test_logistic_regression_recovers_planted_shares(n_options):
    rng = np.random.default_rng(5)
    cues = rng.normal(5, 3, size=(12, 2))
    odds = np.exp((cues - 5) @ rng.normal(0, 0.3, size=(2, n_options)))
    shares = (odds / odds.sum(axis=1, keepdims=True)).ravel()
    trials = np.arange(len(shares)) // n_options
    ratings = studies.Ratings("m", range(len(shares)), shares, groups=trials)
    result = studies.compare(ratings, [studies.Logistic("f", {"m": cues}, [1e-4, 1])], folds=3)
    assert predicted(result, "f") == pytest.approx(shares, abs=0.005)


@pytest.mark.slow
@pytest.mark.parametrize(
    "cues", [np.arange(12) % 2, np.arange(12) == 0, X, np.c_[X, X**2, np.sin(9 * X)]]
)
def test_noise_never_gives_a_regression_a_negative_r(cues):
    model, found = studies.Regression("cues", {"m": cues}), []
    for seed in range(8):
        noise = studies.Ratings("m", range(12), np.random.default_rng(seed).normal(size=12))
        found.append(studies.compare(noise, [model]).score("m", "cues"))
    assert not (pd.DataFrame(found).r < 0).any()
    assert not (pd.DataFrame(found).spearman < -0.5).any()
    assert pd.DataFrame(found).r.median() < 0.2


def test_a_cue_that_never_varies_has_no_r():
    result = studies.compare(
        studies.Ratings("m", range(12), X), [studies.Regression("flat", {"m": np.ones(12)})]
    )
    assert np.corrcoef(predicted(result, "flat"), X)[0, 1] == pytest.approx(-1)  # if pooled
    assert result.score("m", "flat")[["r", "spearman"]].isna().all()


def test_a_heavily_penalised_cue_keeps_its_r_and_a_reversed_model_its_sign():
    models = [
        studies.Regression("timid", {"m": X}, [1e4]),
        studies.Grid("reversed", lambda k: {"m": -(X**k)}, {"k": [1, 1.1]}),
    ]
    timid, backwards = studies.compare(studies.Ratings("m", range(12), X), models).scores.r
    assert timid > 0.95
    assert backwards < -0.95


def test_the_summary_gives_the_gap_and_names_a_value_at_the_end_of_its_range():
    grid = {"k": [0.5, 1, 1.5], "shift": [-1, 0, 1], "kind": ["a", "b"]}
    models = [
        studies.Grid("power", lambda k, shift, kind: {"m": (X + shift + 1) ** k}, grid),
        studies.Fixed("wave", {"m": np.sin(5 * X)}),
    ]
    result = studies.compare(studies.Ratings("m", range(12), X**3), models)
    assert list(result.parameters.end_of_range) == ["highest", "lowest", ""]
    assert "k = 1.5 (at the end of its range: the highest tried)" in result.summary()
    row = result.score("m", "wave")
    assert row.r_gap == pytest.approx(result.score("m", "power").r - row.r)
    assert f"{row.r_gap:.3f} [{row.r_gap_low:.3f}, {row.r_gap_high:.3f}]" in result.summary()
    inside = studies.compare(studies.Ratings("m", range(12), X + 1), models[1:])
    assert "end of its range" not in inside.summary()


@pytest.mark.parametrize("seed", range(4))
def test_a_scatter_is_titled_with_the_r_of_its_points(seed):
    rng = np.random.default_rng(seed)
    models = [
        studies.Regression("timid", {"m": rng.normal(size=(12, 3))}, [1000]),
        studies.Grid("grid", lambda k: {"m": X**k}, {"k": [0.1, 1, 5]}, rescale=True),
        studies.Fixed("fixed", {"m": X}),
    ]
    result = studies.compare(studies.Ratings("m", range(12), X + rng.normal(size=12)), models)
    for model, scored in zip(result.scores.model, result.scores.r, strict=True):
        ax = result.plot("m", model)
        r = np.corrcoef(np.asarray(ax.collections[0].get_offsets()).T)[0, 1]
        raised = scored > r + 1e-4
        title = f"r = {r:z.2f}, scored as {scored:z.2f}" if raised else f"r = {scored:z.2f}"
        assert ax.get_title().endswith(title)
        assert scored == pytest.approx(r) or (raised and r < 0)
        assert (f"{model}, held out: r is {r:.3f}" in result.summary()) == raised


def test_raters_who_disagree_have_a_negative_reliability_and_no_ceiling():
    values = np.array([X, np.sin(5 * X) - X])
    r = np.corrcoef(values)[0, 1]
    result = studies.compare(
        studies.Ratings("m", range(12), values), [studies.Fixed("a", {"m": X})]
    )
    assert result.score("m", "a").reliability == pytest.approx(r) and r < -0.3
    assert np.isnan(result.score("m", "a").ceiling)
    assert f"the raters disagree (split-half reliability {r:.3f})" in result.summary()


@pytest.mark.parametrize("n_items", [2, 3, 4, 5])
def test_noise_in_a_few_items_seldom_gives_an_interval_that_excludes_0(n_items):
    pairs = np.random.default_rng(0).normal(size=(100, 2, n_items))
    found = [studies.score(x, y).r for x, y in pairs]
    assert np.mean([r.low > 0 or r.high < 0 for r in found]) <= 0.05


def test_the_summary_of_two_items_claims_nothing():
    ratings = studies.Ratings("m", "ab", [[80, 20], [70, 35], [90, 20]])
    result = studies.compare(ratings, [studies.Fixed("a", {"m": [2, 1]})])
    assert np.isnan(result.score("m", "a").r)
    assert "3 raters" in result.summary()
    for claim in ("[", "Brackets", "held-out", "without several raters"):
        assert claim not in result.summary()


def test_random_holdouts_score_only_what_was_held_out():
    rng = np.random.default_rng(6)
    ratings = studies.Ratings("m", range(60), rng.normal(size=60), groups=np.arange(60) // 6)
    memoriser = studies.Regression("all", {"m": rng.normal(size=(60, 80))}, [1e-6])
    assert abs(studies.random_holdouts(ratings, memoriser, 2, repeats=50).mean()) < 0.3
    perfect = studies.Fixed("truth", {"m": ratings.mean})
    assert studies.random_holdouts(ratings, perfect, 2, repeats=3) == pytest.approx(1)


def test_rows_are_averaged_within_a_rater_first():
    rows = [("p", "a", 0), ("p", "a", 2), ("q", "a", 7), ("q", "b", 4)]
    ratings = studies.Ratings.from_rows("m", "abc", rows)
    np.testing.assert_array_equal(ratings.mean, [4, 4, np.nan])


def test_results_are_saved_and_shown_with_names_as_text(tmp_path):
    name = r"<b>$\nosuch$"
    ratings = studies.Ratings(name, "abcd", [1, 2, 4, np.nan])
    by_item = {"d": 9, "c": 3, "b": 2, "a": 1}
    result = studies.compare(ratings, [studies.Fixed(name, {name: by_item}, n_fitted=2)])
    result.save(tmp_path)
    saved = pd.read_csv(tmp_path / "predictions.csv")
    assert list(saved) == ["measure", "item", "model", "prediction", "human", "fit_mean"]
    assert list(saved.prediction) == [1, 2, 3, 9]
    assert result.score(name, name).rmse == pytest.approx(3**-0.5)
    assert "2, not held out" in result.summary()
    assert name not in result._repr_html_()
    assert (tmp_path / "scatter.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("predictions", "message"),
    [
        ({"desires": X}, 'Did you mean "desire"'),
        ({"desire": X[1:]}, "11 predictions for 12 items"),
        ({"desire": X * np.nan}, "finite"),
        ({"desire": {0: 1.0}}, 'nothing for "1"'),
    ],
)
def test_predictions_that_do_not_match_the_ratings_are_refused(predictions, message):
    with pytest.raises(InputError, match=message):
        studies.compare(studies.Ratings("desire", range(12), X), [studies.Fixed("a", predictions)])


def test_box_movers_reference_figures_are_reproduced(shared):
    folder = shared / "data" / "wu2023"
    rows = pd.read_csv(folder / "data/experiment1/intention/trials.csv").dropna(subset="trial")
    authors = pd.read_csv(folder / "model/experiments/experiment1/models.csv")
    rated = zip(rows.workerid, rows.trial.astype(int), rows["int"], strict=True)
    result = studies.compare(
        studies.Ratings.from_rows("m", authors.trial, rated),
        [
            studies.Fixed("authors", {"m": authors.numerical_intention}),
            studies.Regression("outcome", {"m": authors.outcome == "success"}, [0]),
        ],
    )
    pooled = result.predictions.groupby("model").apply(lambda own: own.prediction.corr(own.human))
    assert list(pooled) == pytest.approx([0.972, 0.641], abs=0.001)
    rows = result.predictions.query("model == 'outcome'")
    assert result.scores.r[1] == pytest.approx((rows.prediction - rows.fit_mean).corr(rows.human))
    assert list(result.scores.rmse) == pytest.approx([11.7, 30.6], abs=0.05)
    assert result.score("m", "authors").reliability == pytest.approx(0.997, abs=0.001)


def test_every_group_is_held_out_once_whether_dealt_or_shuffled():
    groups = np.array([*"gfedcbaab"])
    assert held_out_groups(groups, 3) == [[*"adg"], [*"be"], [*"cf"]]
    assert held_out_groups(groups, 10) == [[name] for name in "abcdefg"]
    shuffled = held_out_groups(groups, 3, seed=1)
    assert sorted(np.concatenate(shuffled)) == [*"abcdefg"]
    assert shuffled == held_out_groups(groups, 3, seed=1) != held_out_groups(groups, 3, seed=2)
