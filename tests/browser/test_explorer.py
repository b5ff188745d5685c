import io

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

pytestmark = [pytest.mark.browser, pytest.mark.filterwarnings("ignore::socialtom.InferenceWarning")]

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
    rho, arrows = edges.set_index(["actor", "partner"])[column], explorer.arrows()
    assert len(rho) > 0
    assert sorted(arrows.index) == sorted(rho.index)
    rho = rho[arrows.index]
    signed = rho.abs() > 0.002
    assert (arrows["colour"] == np.where(rho > 0, style.HELP, style.HINDER))[signed].all()
    assert np.corrcoef(arrows["width"], rho.abs())[0, 1] > 0.999


@pytest.fixture(scope="module")
def village(tmp_path_factory):
    run = st.simulate("village", agents=12, steps=60, seed=3, set={"network.degree": 4})
    found = {name: st.infer(run, observer=name, prior="uniform") for name in ("nested", "naive")}
    path = write_report(found, tmp_path_factory.mktemp("village") / "report.html", run.truth)
    return path, found, run.truth


def test_views_filters_and_time_draw_what_python_finds(tab, village):
    path, found, truth = village
    explorer, page, nested = Explorer(tab, path), tab.page, found["nested"]
    edges = nested.edges
    assert_draws(explorer, edges)
    sure = np.maximum(edges["p_help"], 1 - edges["p_help"])
    opacity = explorer.arrows()["opacity"][pd.MultiIndex.from_frame(edges[["actor", "partner"]])]
    assert np.corrcoef(opacity, sure)[0, 1] > 0.9

    blue, orange = (explorer.pixels_of(colour) for colour in (style.HELP, style.HINDER))
    page.select_option("#sign", label="hinders")
    assert_draws(explorer, edges[edges["rho_mean"] < 0])
    assert explorer.pixels_of(style.HELP) < blue - 500
    assert explorer.pixels_of(style.HINDER) >= orange > 500
    page.select_option("#sign", label="both")
    page.fill("#strength", "400")
    assert_draws(explorer, edges[edges["rho_mean"].abs() >= 0.3995])
    page.fill("#strength", "0")
    page.fill("#certainty", "950")
    assert_draws(explorer, edges[sure >= 0.9495])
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
    assert "[" in page.inner_text("#structure tr:has-text('reciprocity')")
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
    assert bars["chance"].to_numpy() == pytest.approx(nested.pair(name, arrow.name), abs=1e-3)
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
