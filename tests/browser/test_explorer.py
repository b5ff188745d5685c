import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb
from PIL import Image

import socialtom as st
from socialtom import style
from socialtom.studies import conduct_gaps
from socialtom.views import write_report
from socialtom.views.explorer import limits

pytestmark = [
    pytest.mark.slow,
    pytest.mark.browser,
    pytest.mark.filterwarnings("ignore::socialtom.InferenceWarning"),
]

FIND = """const find = (figure, name) =>
    Bokeh.documents.find((each) => each.get_model_by_name(figure))?.get_model_by_name(name);"""
PAINTED = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"


class Explorer:
    """The page, as its Bokeh figures and its pixels have it."""

    def __init__(self, tab, path):
        self.tab, self.page, self.url = tab, tab.page, path.as_uri()
        self.page.goto(self.url)
        self.page.wait_for_selector("body[data-ready]")

    def source(self, name, figure="network"):
        self.page.evaluate(PAINTED)
        script = f"([figure, name]) => {{ {FIND} return find(figure, name)?.data }}"
        return pd.DataFrame(self.page.wait_for_function(script, arg=[figure, name]).json_value())

    def chart(self, figure, name):
        script = f"() => {{ {FIND} return find('course', 'points')?.get_length() }}"
        self.page.wait_for_function(script)
        return self.source(name, figure)

    def window(self):
        self.page.evaluate(PAINTED)
        ends = "[plot.x_range, plot.y_range].map(({ start, end }) => [start, end])"
        script = f"() => {{ {FIND} const plot = find('network', 'network'); return {ends} }}"
        return np.array(self.page.evaluate(script))

    def pixel(self, x, y):
        (left, right), (bottom, top) = self.window()
        box = self.page.locator("#network").bounding_box()
        across, down = (x - left) / (right - left), (top - y) / (top - bottom)
        return box["x"] + across * box["width"], box["y"] + down * box["height"]

    def arrows(self):
        """With the names of the agents at whose rims they start and end."""
        arrows, labels = self.source("arrows"), self.source("labels")
        for role, ends in ("actor", ["x0", "y0"]), ("partner", ["hx", "hy"]):
            apart = arrows[ends].to_numpy(float)[:, None] - labels[["x", "y"]].to_numpy(float)
            arrows[role] = labels["text"].to_numpy()[(apart**2).sum(axis=2).argmin(axis=1)]
        return arrows.set_index(["actor", "partner"])

    def pixels_of(self, colour):
        """How many have nearly its hue."""
        self.page.evaluate(PAINTED)
        image = Image.open(io.BytesIO(self.page.locator("#network").screenshot())).convert("RGB")
        ink, wanted = 1 - np.asarray(image) / 255, 1 - np.array(to_rgb(colour))
        depth = ink @ wanted / (wanted @ wanted)
        return ((depth > 0.7) & (np.abs(ink - depth[..., None] * wanted).max(axis=2) < 0.03)).sum()

    def stayed_offline(self):
        return {url for url in self.tab.requests if not url.startswith("data:")} == {self.url}


def assert_draws(explorer, edges, column="rho_mean"):
    """The arrows are these ties, each the right way round, in its colour and at its width."""
    edges, arrows = edges.set_index(["actor", "partner"]), explorer.arrows()
    rho = edges[column]
    assert len(rho) > 0
    assert sorted(arrows.index) == sorted(rho.index)
    rho = rho[arrows.index]
    signs = np.sign(rho).map({1: "helps", -1: "hinders"})
    verdict = edges["verdict"][arrows.index] if "verdict" in edges else signs
    for word, colour in ("helps", style.HELP), ("hinders", style.HINDER):
        assert ((arrows["colour"] == colour) == (verdict == word)).all()
    size = (rho * verdict.map({"helps": 1, "hinders": -1})).clip(lower=0).fillna(0)
    assert arrows["width"].to_numpy() == pytest.approx(
        np.polyval(np.polyfit(size, arrows["width"], 1), size)
        if np.ptp(size)
        else arrows["width"].min(),
        abs=0.02,
    )


@pytest.fixture(scope="module")
def village(tmp_path_factory):
    run = st.simulate("village", agents=12, steps=60, seed=3, set={"network.degree": 4})
    exact = {"prior": "uniform", "rho": "-1:1:21"}
    found = {"nested": st.infer(run, theta="0:12:7", **exact)}
    found["naive"] = st.infer(run, observer="naive", **exact)
    path = write_report(found, tmp_path_factory.mktemp("village") / "report.html", run.truth)
    return path, found, run.truth


def test_views_filters_and_time_draw_what_python_finds(tab, village):
    path, found, truth = village
    explorer, page, nested = Explorer(tab, path), tab.page, found["nested"]
    edges = nested.edges
    assert_draws(explorer, edges)
    signed = edges[edges["verdict"].isin(["helps", "hinders"])]
    assert 0 < len(signed) < len(edges)

    blue, orange = (explorer.pixels_of(colour) for colour in (style.HELP, style.HINDER))
    page.select_option("#sign", label="hinders")
    assert_draws(explorer, edges[edges["verdict"] == "hinders"])
    assert explorer.pixels_of(style.HELP) < blue - 500
    assert explorer.pixels_of(style.HINDER) >= orange > 500
    page.select_option("#sign", label="any")
    page.fill("#strength", "400")
    least = float(page.inner_text("#strength-text").split()[-1])
    assert_draws(explorer, signed[signed["rho_mean"].abs() >= least])
    page.fill("#strength", "0")
    page.fill("#certainty", "990")
    assert_draws(explorer, signed[~signed["p_help"].between(0.01, 0.99)])
    page.fill("#certainty", "500")

    page.select_option("#view", label="naive observer")
    assert_draws(explorer, found["naive"].edges)
    page.select_option("#view", label="the truth")
    assert_draws(explorer, truth.edges, "rho")
    page.select_option("#view", label="one agent's view")
    witness = nested.log.agents[5]
    page.fill("#witness", witness)
    assert_draws(explorer, nested.seen_by(witness).edges)

    page.select_option("#view", label="nested observer")
    page.fill("#time", "1")
    assert page.inner_text("#time-text") == "step 6"
    assert_draws(explorer, nested.until(6).edges)
    page.fill("#time", "17")
    page.click("#play")
    page.wait_for_selector("#time-text:text-is('step 60')")
    assert_draws(explorer, edges)
    assert explorer.stayed_offline()


def test_panning_zooming_finding_and_clicking(tab, village):
    path, found, _ = village
    explorer, page, nested = Explorer(tab, path), tab.page, found["nested"]
    home = explorer.window()
    page.mouse.move(300, 400)
    page.mouse.down()
    page.mouse.move(400, 400, steps=4)
    page.mouse.up()
    assert explorer.pixel(*home.mean(axis=1))[0] == pytest.approx((1280 - 390) / 2 + 100, abs=30)
    page.mouse.wheel(0, -200)
    page.wait_for_function(
        f"() => {{ {FIND} const {{ start, end }} = find('network', 'network').x_range;"
        f"return end - start < {0.9 * np.ptp(home[0])} }}"
    )
    shrunk = np.ptp(explorer.window(), axis=1) / np.ptp(home, axis=1)
    assert shrunk[0] == pytest.approx(shrunk[1], rel=0.01)
    page.click("#fit")
    assert explorer.window() == pytest.approx(home)

    page.click("#to-summary")
    two_faced = conduct_gaps(nested.log)["agent"][0]
    assert "[" in page.inner_text("#summary tr:has-text('reciprocity') >> nth=-1")
    page.click("#conduct a >> nth=0")
    page.wait_for_selector(f"#details h2:text-is('{two_faced}')")
    assert page.input_value("#find") == two_faced
    name = nested.log.agents[7]
    page.fill("#find", name.upper())
    assert_draws(explorer, nested.edges.query("actor == @name or partner == @name"))

    arrow = explorer.arrows().loc[name].iloc[0]
    middle = [(arrow[f"{k}0"] + 2 * arrow[f"c{k}"] + arrow[f"{k}1"]) / 4 for k in "xy"]
    page.mouse.click(*explorer.pixel(*middle))
    assert page.inner_text("#details h2") == f"{name} → {arrow.name}"
    bars = explorer.chart("posterior", "bars")
    posterior = nested.pair(name, arrow.name)
    masses = [posterior[bar.left : bar.right].sum() for bar in bars.itertuples()]
    assert bars["chance"].to_numpy() == pytest.approx(masses, abs=1e-3)
    assert bars["density"] @ (bars["right"] - bars["left"]) == pytest.approx(1, abs=0.005)
    course = nested.course(name, arrow.name).table.assign(
        moved=lambda t: t["rho_mean"].diff().abs()
    )
    own = course[course["toward"] == arrow.name]
    points = explorer.chart("course", "points")
    assert points["mean"][1:-1].to_numpy() == pytest.approx(own["rho_mean"], abs=1e-3)
    assert points["high"].iloc[-1] == pytest.approx(course["rho_high"].iloc[-1], abs=1e-3)
    telling = own.nlargest(3, "moved")[["step", "event"]].to_numpy()
    headings = [f"{k}. step {step}, event {event}:" for k, (step, event) in enumerate(telling, 1)]
    assert [text.strip() for text in page.locator(".encounter b").all_inner_texts()] == headings
    assert explorer.pixels_of(style.HIGHLIGHT) > 300

    page.keyboard.press("Escape")
    assert len(explorer.source("arrows")) == len(nested.edges)
    assert explorer.stayed_offline()


def test_the_box_of_limits_is_that_of_the_observer_shown(tab, village):
    path, found, _ = village
    page = Explorer(tab, path).page
    assert found["nested"].limits != found["naive"].limits
    for name, inference in found.items():
        page.select_option("#view", label=f"{name} observer")
        assert page.locator("#details .unshown p").all_inner_texts() == list(inference.limits)
    for view in "the truth", "one agent's view":
        page.select_option("#view", label=view)
        assert page.locator("#details .warning").count() == 0


def test_a_tie_is_explained_by_its_reason_and_drawn_with_its_verdicts_sign(tab, tmp_path, village):
    nested, columns = village[1]["nested"], ["rho_mean", "rho_low", "rho_high", "verdict", "reason"]
    cases = {
        "did not pass that test": (0.5, 0.3, 0.7, "unknown", "not shown"),
        "dislike of being behind": (-0.5, -0.7, -0.3, "unknown", "harms only when behind"),
        "a motive that the model leaves out": (0.5, 0.3, 0.7, "unknown", "another motive"),
        "have not converged": (0.5, 0.3, 0.7, "unknown", "chains not mixed"),
        "paid in step": (0.5, 0.3, 0.7, "unknown", "paid in step"),
        "choices alone": (0.1, -0.1, 0.3, "helps", "choices alone"),
        "has the other sign": (-0.9, -1.0, -0.8, "helps", "choices alone"),
    }
    edges = nested.edges.assign(verdict="unknown", reason="not shown", rho_low=-1.0, rho_high=1.0)
    rows = edges.drop_duplicates("actor").index[: len(cases)]
    edges.loc[rows, columns] = pd.DataFrame(cases.values(), rows, columns)
    changed = replace(nested, edges=edges, replay=None)
    explorer, page = Explorer(tab, write_report(changed, tmp_path / "a.html")), tab.page
    agents = explorer.source("agents").merge(explorer.source("labels"), on=["x", "y"])
    red, _, blue = to_rgb(agents.set_index("text")["fill"][edges.loc[rows[-1], "actor"]])
    assert blue >= red
    for words, row in zip(cases, edges.loc[rows].itertuples(), strict=True):
        page.fill("#find", row.actor)
        page.click(f"#details a[data-tie]:text-is('{row.partner}') >> nth=0")
        page.wait_for_selector(f"#details h2:has-text('{row.actor} → {row.partner}')")
        told = page.inner_text("#details")
        assert {each for each in cases if each in told} - {"choices alone"} <= {words}
        assert words in told
        assert "prior" not in told


def test_the_keyboard_alone_finds_an_agent_and_opens_a_tie(tab, village):
    path, found, _ = village
    explorer, page, keys = Explorer(tab, path), tab.page, tab.page.keyboard
    for _ in range(4):
        keys.press("Tab")
    assert page.evaluate("document.activeElement.id") == "find"
    keys.type("zz")
    page.wait_for_selector("#details :text('No such agent')")
    assert "No agent's name contains “zz”" in page.inner_text("#status")
    keys.press("Control+A")
    keys.type("P1")
    assert page.locator("#matches a").all_inner_texts() == ["p10", "p11"]
    keys.type("1")
    assert page.input_value("#find") == "P11"
    assert_draws(explorer, found["nested"].edges.query("actor == 'p11' or partner == 'p11'"))
    keys.press("Enter")
    page.wait_for_selector("#details h2:focus")
    for key in "Tab", "Tab", "Enter":
        keys.press(key)
    page.wait_for_selector("#details h2:focus:has-text('p11 → ')")
    keys.press("Escape")
    assert page.input_value("#find") == ""

    for name in "Strength", "Certainty":
        assert page.get_by_role("slider", name=name, exact=True).count() == 1
    time = page.get_by_role("slider", name="Time", exact=True)
    time.press("ArrowLeft")
    assert time.get_attribute("aria-valuetext") == "step 57"


def test_all_text_has_a_contrast_of_four_and_a_half(tab, village):
    explorer, page = Explorer(tab, village[0]), tab.page
    script = """() => [...document.querySelectorAll("body *:not(script, :disabled)")]
        .filter((e) => e.checkVisibility() && [...e.childNodes].some((n) => n.data?.trim()))
        .map((e) => {
            let back = e;
            while (getComputedStyle(back).backgroundColor.endsWith(", 0)")) back = back.parentNode;
            return [getComputedStyle(e).color, getComputedStyle(back).backgroundColor];
        })"""
    pairs = page.evaluate(script)
    for link in "#details a:has-text('→') >> nth=0", "#to-summary":
        page.click(link)
        pairs += page.evaluate(script)
    colours = np.array([[c[4:-1].split(",") for c in pair] for pair in pairs], float) / 255
    page.click("#to-explorer")
    agents = explorer.source("agents").merge(explorer.source("labels"), on=["x", "y"])
    names = [[to_rgb(c) for c in pair] for pair in agents[["colour", "fill"]].to_numpy()]
    colours = np.r_[colours, names]
    linear = np.where(colours < 0.04045, colours / 12.92, ((colours + 0.055) / 1.055) ** 2.4)
    light = linear @ [0.2126, 0.7152, 0.0722] + 0.05
    assert (light.max(axis=1) / light.min(axis=1)).min() >= 4.5


def middle_of(explorer, arrow):
    return explorer.pixel(
        *[(arrow[f"{k}0"] + 2 * arrow[f"c{k}"] + arrow[f"{k}1"]) / 4 for k in "xy"]
    )


def test_the_tooltip_and_the_side_panel_follow_the_view_and_the_filters(tab, village):
    path, found, truth = village
    explorer, page = Explorer(tab, path), tab.page
    edges = found["nested"].edges
    name = edges.query("verdict == 'helps'")["actor"].iloc[0]
    page.fill("#find", name)
    arrow = explorer.arrows().loc[name].iloc[0]
    page.mouse.move(*middle_of(explorer, arrow))
    for view, table, column in ("0", edges, "rho_mean"), ("2", truth.edges, "rho"):
        page.select_option("#view", view)
        rho = table.set_index(["actor", "partner"])[column][name, arrow.name]
        assert f"{rho:+.2f}" in page.inner_text("#tip").replace("\N{MINUS SIGN}", "-")

    page.select_option("#view", "0")
    page.select_option("#sign", "helps")
    own = edges.query("actor == @name or partner == @name")
    assert page.locator("#details a[data-tie]").count() == (own["verdict"] == "helps").sum()
    assert f"The filters hide {(own['verdict'] != 'helps').sum()} tie" in page.inner_text("aside")


def test_an_agents_view_holds_only_what_it_saw(tab, village):
    path, found, _ = village
    page, log = Explorer(tab, path).page, found["nested"].log
    witness, shown = log.agents[5], []
    seen = set(log.seen_by(witness).to_frame()["event"])
    page.select_option("#view", label="one agent's view")
    page.fill("#witness", witness)
    for k in range(min(page.locator("#details a[data-tie]").count(), 8)):
        page.click(f"#details a[data-tie] >> nth={k}")
        page.wait_for_selector(f"#estimate:has-text('As {witness} saw it')")
        assert not page.is_visible("#charts")
        assert page.locator("#details tr").count() == 2
        shown += [text.split()[-1] for text in page.locator(".encounter b").all_inner_texts()]
        page.keyboard.press("Escape")
    assert shown
    assert set(shown) <= seen
    page.fill("#find", log.agents[0])
    assert not {"theta", "Kindness"} & set(page.inner_text("#details").split())


def test_on_a_phone_a_tapped_ties_evidence_comes_into_view(tab, village):
    tab.page.set_viewport_size({"width": 375, "height": 667})
    explorer, page = Explorer(tab, village[0]), tab.page
    page.locator("#network").scroll_into_view_if_needed()
    arrows = explorer.source("arrows")
    page.mouse.click(*middle_of(explorer, arrows.iloc[arrows["width"].argmax()]))
    page.wait_for_selector("#details h2:focus")
    for part in "#estimate", "#posterior":
        box = page.locator(part).bounding_box()
        assert 0 <= box["y"] < box["y"] + box["height"] <= 667
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    page.click("#back")
    assert 0 <= page.locator("#network").bounding_box()["y"] < 400


def test_a_study_without_a_network_steps_or_witnesses_is_given_none(tab, tmp_path):
    rows = [
        (
            f"e{actor}{k}",
            f"s{actor}",
            "other",
            -gift * (k + 1),
            1234 * gift / 100,
            gift == actor % 2,
        )
        for actor in range(6)
        for k in range(8)
        for gift in (0, 1)
    ]
    columns = ["event", "actor", "partner", "actor_payoff", "partner_payoff", "chosen"]
    inference = st.infer(pd.DataFrame(rows, columns=columns), beta=1, utility="linear")
    edges = inference.edges.assign(rho_mean=[-0.8047, 0.1251, -0.004, 0.57, 0.1449, 0.9])
    page = Explorer(tab, write_report(replace(inference, edges=edges), tmp_path / "a.html")).page
    assert page.is_visible("#estimates img")
    words = page.inner_text("body")
    page.click("#to-explorer")
    page.wait_for_selector("#roster table")
    means = page.locator("#roster td:nth-child(3)").all_inner_texts()
    assert " ".join(means) == "+0.90 +0.57 +0.14 +0.13 0.00 \N{MINUS SIGN}0.80"
    page.click("#roster a >> nth=0")
    assert "12.34" in page.inner_text(".encounter >> nth=0")
    words += page.inner_text("body")
    for invented in (
        "step",
        "watched",
        "theta is",
        "theta (",
        "faction",
        "network",
        "nan",
        "Time",
        "undefined",
    ):
        assert invented not in words


def test_without_a_course_a_ties_evidence_runs_from_its_kindest_choice(tab, tmp_path, village):
    nested = village[1]["nested"]
    page = Explorer(tab, write_report(replace(nested, replay=None), tmp_path / "a.html")).page
    page.click("#details a[data-tie] >> nth=0")
    actor, partner = page.inner_text("#details h2").split(" → ")
    own = nested.log.by(actor).to_frame().loc[lambda log: log["partner"] == partner]
    shares = {
        row.event: np.interp(
            row.partner_payoff[row.chosen], np.sort(row.partner_payoff)[[0, -1]], [0, 1]
        )
        for row in own.itertuples()
    }
    shown = [shares[text.split()[-1]] for text in page.locator(".encounter b").all_inner_texts()]
    assert len(shown) == 3
    assert (shown[0], shown[-1]) == (max(shares.values()), min(shares.values()))


def test_a_scene_is_replayed_move_by_move(tab, tmp_path):
    result = st.run("boulders", agents=6, steps=4, observers=["naive"])
    explorer, page = Explorer(tab, write_report(result, tmp_path / "a.html")), tab.page
    page.click("#details a[data-tie] >> nth=0")
    card = page.locator(".encounter").first
    event = card.locator("b").inner_text().split("event ")[1].strip(": ")
    moves = result.log.to_frame().loc[lambda log: log["event"] == event]
    scene = result.log.episodes[moves["scene"].iloc[0]].game
    cells = [scene.frame(state[1:]).partner for state in moves["state"]]
    assert cells[0] != cells[-1]

    def partner_is_on(cell):
        board, piece = (card.locator(part).bounding_box() for part in ("image", ".partner"))
        centre = [piece[a] + piece[b] / 2 - board[a] for a, b in (("y", "height"), ("x", "width"))]
        return tuple(np.array(centre) // (board["width"] / scene.grid.shape[1])) == cell

    assert partner_is_on(cells[0])
    assert {"actor", "partner"} <= set(card.locator(".key span").all_inner_texts())
    card.get_by_text("Replay").click()
    card.get_by_text(f"Choice {len(moves)} of {len(moves)}").wait_for()
    page.wait_for_function("() => !document.getAnimations().length")
    assert partner_is_on(cells[-1])
    assert explorer.stayed_offline()


def test_a_flip_is_seen_over_time_beside_the_changing_truth(tab, tmp_path):
    world = {"named": {f"p{k}": {"rho": 0.9} for k in range(5)}, "network.degree": 2}
    world["network.rewire"] = 0
    world["change.scheduled"] = [{"actor": "p0", "partner": "p1", "step": 41}]
    run = st.simulate("village", agents=5, steps=80, set=world)
    tracking = st.infer(run, observer="tracking")
    explorer, page = Explorer(tab, write_report(tracking, tmp_path / "a.html", run.truth)), tab.page
    for view in "the truth", "tracking observer":
        page.select_option("#view", label=view)
        assert page.locator("#details table").first.locator("a").all_inner_texts() == ["p0 → p1"]
        for place, colour in ("8", style.HELP), ("19", style.HINDER):
            page.fill("#time", place)
            assert explorer.arrows()["colour"]["p0", "p1"] == colour

    page.click("#details a[data-tie] >> nth=0")
    history = tracking.history.query("actor == 'p0' and partner == 'p1'")
    means = explorer.chart("course", "points")["mean"][1:-1]
    assert means.to_numpy() == pytest.approx(history["rho_mean"], abs=1e-3)
    true = explorer.chart("course", "truth")["rho"][1:-1]
    assert true.to_numpy() == pytest.approx(np.where(history["step"] < 41, 0.9, -0.9))


def test_names_stay_text(tab, tmp_path):
    names = ["</script><script>", "<img src=x>", "$x_1$", "$$x$$", "=1+1", "{{ 1 }}", "@x", "Zoë"]
    rows = [
        (
            f"<b>{k}",
            actor,
            names[k % 8 - 1],
            -kind,
            3 * kind,
            int(kind == k // 8),
            names[k % 8 - 2] * (k > 7),
        )
        for k, actor in enumerate(names * 2)
        for kind in (0, 1)
    ]
    columns = ["event", "actor", "partner", "actor_payoff", "partner_payoff", "chosen", "witnesses"]
    inference = st.infer(pd.DataFrame(rows, columns=columns), beta=1)
    explorer = Explorer(tab, write_report(inference, tmp_path / "a.html", title=names[0]))
    page = tab.page
    assert page.title() == page.inner_text("h1") == names[0]
    assert sorted(explorer.source("labels")["text"]) == sorted(names)
    page.fill("#find", names[1])
    page.click("#details a[data-tie] >> nth=0")
    assert page.inner_text("#details h2") == f"{names[1]} → {names[0]}"
    assert "event <b>" in page.inner_text(".encounter >> nth=0")
    assert len(explorer.chart("course", "points")) == 4
    page.click("#to-summary")
    assert sorted(page.locator("#conduct a").all_inner_texts()) == sorted(names)
    assert page.locator("img[src=x]").count() == 0
    assert explorer.stayed_offline()


def test_a_large_population_opens_on_a_summary_that_says_what_is_left_out(
    tab, tmp_path, monkeypatch
):
    monkeypatch.setattr(limits, "MAX_DETAILED", 200)
    monkeypatch.setattr(limits, "MAX_SEEN", 500)
    inference = st.infer(st.simulate("village", agents=500, steps=10), prior="uniform")
    explorer, page = Explorer(tab, write_report(inference, tmp_path / "a.html")), tab.page
    assert page.is_visible("#structure")
    assert not page.is_visible("#network")
    assert "of the 500 actors" in page.inner_text("#limits")
    assert "of the 500 agents" in page.inner_text("#limits")
    page.click("#to-explorer")
    page.wait_for_selector("body[data-ready=explorer]")
    assert len(explorer.source("arrows")) == 2000 < len(inference.edges)
    assert "strongest 2,000 in view" in page.inner_text("#status")
    name = inference.log.agents[-1]
    page.fill("#find", name)
    assert len(explorer.source("arrows")) == len(
        inference.edges.query("actor == @name or partner == @name")
    )
    page.select_option("#view", label="one agent's view")
    assert f"cannot carry the view of {name}" in page.inner_text("#status")
    assert explorer.stayed_offline()


def test_the_diagnostics_have_a_page_and_a_tie_that_has_not_converged_has_no_rho(tab, tmp_path):
    run = st.simulate("village", agents=4, steps=10)
    found = st.infer(run, utility="linear with lapses", observer="naive", effort=0.02)
    tie = found.edges.query("verdict == 'unknown'").iloc[0]
    failed = np.array(found.mixing.names) == f"rho[{tie.actor},{tie.partner}]"
    found = replace(found, mixing=replace(found.mixing, r_hat=1 + 8.0 * failed))
    explorer, page = Explorer(tab, write_report(found, tmp_path / "a.html")), tab.page
    page.fill("#find", tie.actor)
    page.click(f"#details a[data-tie]:text-is('{tie.partner}') >> nth=0")
    assert "not converged" in page.inner_text("#estimate")
    assert f"{abs(tie.rho_mean):.2f}" not in page.inner_text("#estimate")
    assert page.is_hidden("#convergence")
    page.click("#to-review")
    assert "9.000" in page.inner_text("#convergence tr:has-text('not converged'):has-text('rho[')")
    widths = page.eval_on_selector_all("#review img", "all => all.map((img) => img.naturalWidth)")
    assert len(widths) == 3 and min(widths) > 0
    assert explorer.stayed_offline()
