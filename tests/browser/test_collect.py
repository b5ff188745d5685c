"""Simulated participants take a collected experiment, with real clicks and keys."""

import json
import os
import shutil
import threading
import tomllib
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import socialtom as st
from socialtom import clips
from socialtom.studies.experiment import PACKAGES

pytestmark = [pytest.mark.browser, pytest.mark.slow]

SCRIPTS = Path(__file__).parents[2] / "build" / "browser-scripts"
HOSTILE = '<img src=x onerror="window.ran=1"></script> & "so" {on}'
STUDY = tomllib.loads(
    """
    scene = { time_limit = 8 }
    observer.rho = [-1, 1]
    measures.intention = { scale = [0, 100] }
    measures."=alone" = { asks = "counterfactual", scale = [7, 1], scenarios = ["push"] }
    scenarios = [
        { name = "push", map = "a p . . S", actor = "R R", partner = "R+R R", probes = [1, 2] },
        { name = "@idle", map = "a . p . . S", partner = "R R R" },
        { name = "007", map = "p . . a S . .", actor = "L", partner = "R ." },
    ]
    """
)
CHECK = {"question": f"Who pushes? {HOSTILE}", "options": [HOSTILE, "{actor}"], "answer": "{actor}"}
# What JATOS's own script offers to a study.
JATOS = """
window.jatos = {
  workerId: 41, urlQueryParameters: {}, sent: [],
  onLoad: (start) => setTimeout(start),
  async submitResultData(data) { if (this.down) throw new Error("down"); this.sent.push(data); },
  endStudy(successful) { this.ended = successful; },
  endStudyAndRedirect(url) { this.ended = url; },
};
"""


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture
def site(tmp_path):
    """Writes the experiment with keys of `[collect]`, and serves it and jsPsych on loopback."""
    if not all((SCRIPTS / package).is_dir() for package in PACKAGES):
        missing = pytest.fail if os.environ.get("SOCIALTOM_REQUIRE_BROWSER") == "1" else pytest.skip
        missing("no jsPsych; run `make browser-scripts`")
    for package in PACKAGES:
        shutil.copytree(SCRIPTS / package, tmp_path / "cdn" / package)
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=tmp_path))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    host = f"http://127.0.0.1:{server.server_port}"

    def write(plan=STUDY, **changes):
        wording = {
            "title": HOSTILE,
            "consent": HOSTILE,
            "instructions": [HOSTILE, "- {actor} pushes"],
        }
        rules = {
            "checks": [CHECK],
            "attempts": 2,
            "seconds_per_step": 0.04,
            "jspsych": f"{host}/cdn",
        }
        st.collect(plan | {"collect": wording | rules | changes}, tmp_path / "site")
        return f"{host}/site"

    yield write
    server.shutdown()
    server.server_close()


def button(page, name):
    return page.get_by_role("button", name=name)


def begin(page, address, *answers):
    """Agree, and then read the instructions and answer the check, once for each of `answers`."""
    page.goto(address)
    assert HOSTILE in page.locator(".prose p").inner_text()
    button(page, "I agree").click()
    for answer in answers:
        button(page, "Next").click()
        page.get_by_role("listitem").wait_for()
        page.keyboard.press("ArrowRight")
        assert page.locator("label").first.inner_text().strip() == HOSTILE
        page.get_by_role("radio").nth(answer).click()
        page.keyboard.press("Enter")
    assert page.evaluate("window.ran") is None


def watch(page):
    """The item on the screen, known only by what is drawn, and whether it is mirrored."""
    slider = page.get_by_role("slider")
    slider.wait_for()
    board = page.locator(".board").bounding_box()
    columns = round(board["width"] / board["height"])

    def column(selector):
        box = page.locator(selector).bounding_box()
        return int((box["x"] + box["width"] / 2 - board["x"]) / board["height"])

    mirrored = column(".board text") < columns / 2
    partner = column("[data-role=partner]")
    place = columns, columns - 1 - partner if mirrored else partner
    return {(5, 3): "push@1", (5, 4): "push@2", (6, 5): "@idle", (7, 1): "007"}[place], mirrored


def rate(page, rng, by_keys):
    """Answer the questions on the screen, and return what was entered."""
    (item, mirrored), slider = watch(page), page.get_by_role("slider")
    assert button(page, "Continue").is_disabled()
    if by_keys:
        page.keyboard.press("Home")
        value = int(rng.integers(1, 9))
        for _ in range(value):
            page.keyboard.press("PageUp")
        page.keyboard.press("ArrowRight")
        value = 10 * value + 1
    else:
        share, box = rng.uniform(0.1, 0.9), slider.bounding_box()
        page.mouse.click(box["x"] + share * box["width"], box["y"] + box["height"] / 2)
        value = int(slider.input_value())
        assert value == pytest.approx(100 * share, abs=3)
    entered = [("intention", item, value, mirrored)]
    if item.startswith("push"):
        assert button(page, "Continue").is_disabled()
        entered.append(("=alone", item, int(rng.integers(1, 8)), mirrored))
        page.get_by_label(str(entered[-1][2]), exact=True).click()
    form = page.locator("form").element_handle()
    if by_keys:
        page.keyboard.press("Enter")
    else:
        button(page, "Continue").click()
    form.wait_for_element_state("hidden")
    return entered


def test_study_gives_the_means_that_three_participants_entered(tab, site, tmp_path):
    page, address, rng, entered = tab.page, site(), np.random.default_rng(0), []
    people = {
        "?PROLIFIC_PID=007": (1,),
        "?participant=%3DSUM(1)": (0, 1),
        "?id=zo%C3%AB": (1,),
        "?id=fails": (0, 0),
    }
    for number, (query, answers) in enumerate(people.items()):
        with page.expect_download(timeout=120_000) as saved:
            begin(page, f"{address}/{query}", *answers)
            for _ in range(4 * answers[-1]):
                entered += [(number, *row) for row in rate(page, rng, by_keys=number == 1)]
        saved.value.save_as(tmp_path / "data" / saved.value.suggested_filename)
        button(page, "Save the file again").wait_for()
    assert all(url.startswith(("http://127.0.0.1:", "blob:")) for url in tab.requests)

    result = st.study(STUDY, ratings=tmp_path / "data")
    entered = pd.DataFrame(entered, columns=["who", "measure", "item", "rating", "mirrored"])
    found = result.predictions.groupby(["measure", "item"]).human.first()
    assert found.to_dict() == pytest.approx(
        entered.groupby(["measure", "item"]).rating.mean().to_dict()
    )
    assert set(result.scores.n_raters) == {3}
    assert "3 raters kept. Left out: 1 failed the comprehension check." in result.summary()

    texts = {"rater": str, "scenario": str}
    rows = pd.concat(pd.read_csv(path, dtype=texts) for path in (tmp_path / "data").iterdir())
    assert set(rows.rater) == {"007", "_SUM_1_", "zoë", "fails"}
    assert set(rows.scenario.dropna()) == {"push", "'@idle", "007"}
    assert list(rows[rows.rater == "007"].mirrored) == list(entered[entered.who == 0].mirrored)
    strict = st.study(STUDY | {"exclusions": {"max_attempts": 1}}, ratings=tmp_path / "data")
    assert list(strict.exclusions.rater) == ["_SUM_1_", "fails"]


def test_order_mirroring_and_colours_vary_and_the_words_follow_the_colours(tab, site):
    page, address, seen = tab.page, site(checks=[], instructions="Watch."), []
    while len(seen) < 40 and not (seen and all(len(set(v)) > 1 for v in zip(*seen, strict=True))):
        begin(page, address)
        button(page, "Next").click()
        item, mirrored = watch(page)
        body = page.locator("[data-role=actor] circle").first
        dot = page.locator("legend .who i").first
        fill = body.evaluate("shape => getComputedStyle(shape).fill")
        assert dot.evaluate("dot => getComputedStyle(dot).backgroundColor") == fill
        seen.append((item, mirrored, fill))
    assert len(seen) < 40


def test_on_jatos_the_ratings_are_sent_as_they_come_and_its_export_is_read(tab, site, tmp_path):
    page, address, rng = (
        tab.page,
        site(finish_url="https://example.org/done"),
        np.random.default_rng(1),
    )
    (tmp_path / "site" / "jatos.js").write_text(JATOS)
    begin(page, f"{address}/jatos.html", 1)
    entered = [row for _ in range(4) for row in rate(page, rng, by_keys=False)]
    button(page, "Finish").click()
    assert page.evaluate("jatos.ended") == "https://example.org/done"
    first, *_, last = page.evaluate("jatos.sent")

    session = last.split('"')[-8]
    dropout = first.replace("worker-41", "worker-42").replace(session, "other")
    (tmp_path / "export.txt").write_text(f"{dropout}\n{last}\n", newline="")
    result = st.study(STUDY, ratings=tmp_path / "export.txt")
    found = result.predictions.groupby(["measure", "item"]).human.first()
    assert found.to_dict() == {(measure, item): value for measure, item, value, _ in entered}
    assert result.exclusions.to_numpy().tolist() == [["worker-42", "other", "did not finish"]]

    with page.expect_download():
        begin(page, f"{address}/jatos.html", 0)
        page.evaluate("jatos.down = true")
        button(page, "Next").click()
        button(page, "Next").click()
        page.get_by_role("radio").first.click()
        page.keyboard.press("Enter")
    page.get_by_text("could not be sent").wait_for()


def test_it_opens_as_a_file_and_nothing_is_saved_without_consent(tab, site, tmp_path):
    site()
    downloads = []
    tab.page.on("download", downloads.append)
    tab.page.goto((tmp_path / "site" / "index.html").as_uri())
    assert tab.page.title() == HOSTILE
    button(tab.page, "I do not agree").click()
    tab.page.get_by_text("chosen not to take part").wait_for()
    assert downloads == []


def test_the_page_of_results_is_offline_and_replays_each_scenario(tab, tmp_path):
    plan = json.loads(json.dumps(STUDY).replace('"007"', json.dumps(HOSTILE)))
    rows = [("a", 70, 90, 50, 20), (HOSTILE, 5, 5, 5, 5), ("c", 60, 99, 40, 2)]
    headers = [f"{item} intention" for item in ("push@1", "push@2", "@idle", HOSTILE)]
    ratings = pd.DataFrame(rows, columns=["rater", *headers])
    result = st.study(plan | {"exclusions": {"constant": True}}, tmp_path, ratings=ratings)
    page = tab.page
    page.goto((tmp_path / "report.html").as_uri())
    assert f"{result.score('intention').r:.3f}" in page.locator("table").first.inner_text()
    assert HOSTILE in page.locator("#exclusions").inner_text()
    assert page.locator("#scenario-3 h3").inner_text() == HOSTILE
    assert "94.5" in page.locator("#scenario-1 table").inner_text()
    assert page.locator("#scenario-1 .key span").all_inner_texts() == ["actor", "partner"]
    button(page, "Play").first.click()
    page.locator("#scenario-1").get_by_text("step 2", exact=True).wait_for()
    page.get_by_role("slider").first.press("Home")
    assert page.locator(".counter").first.inner_text() == "step 0"
    assert page.evaluate("window.ran") is None
    assert [url for url in tab.requests if not url.startswith("data:")] == [page.url]


def take_part(page, address, folder):
    """Go through the default instructions, and put each slider at its top. Return the pages."""
    page.goto(address)
    button(page, "I agree").click()
    read = [page.locator(".jspsych-content").inner_text()]
    button(page, "Next").click()
    with page.expect_download(timeout=120_000) as saved:
        while True:
            page.get_by_role("slider").or_(button(page, "Save the file again")).first.wait_for()
            if not page.get_by_role("slider").count():
                break
            read.append(page.locator(".jspsych-content").inner_text())
            for slider in page.get_by_role("slider").all():
                slider.press("End")
            form = page.locator("form").element_handle()
            page.keyboard.press("Enter")
            form.wait_for_element_state("hidden")
    saved.value.save_as(folder / "data" / "one.csv")
    return read


def test_characters_keep_their_colours_and_their_order(tab, site, tmp_path):
    plan = {"scene": {"map": "a p . . S"}, "measures": {"help": {}}}
    plan["scenarios"] = [
        {"name": number, "actor": "R", "partner": "R+R", "characters": {"actor": who}}
        for number, who in enumerate(["ann", "bo", "ann"])
    ]
    read = take_part(
        tab.page, site(plan, instructions="The {actor} one pushes.", checks=[]), tmp_path
    )
    assert "The large one pushes." in read[0]
    assert "{" not in "".join(read)
    rows = pd.read_csv(tmp_path / "data" / "one.csv").set_index("scenario")
    assert rows.position[2] == rows.position[0] + 1
    assert rows.colours[0] == rows.colours[2] != rows.colours[1]


def test_clips_are_shown_and_scored_as_scenes_are(tab, site, tmp_path):
    clip = clips.simulate_clip("box to ne", "hinder", frames=20, seed=1)
    files = {name: str(tmp_path / f"{name}.csv") for name in ("tracks", "arena")}
    for table, path in zip(clips.clip_tables([clip]), files.values(), strict=True):
        table.to_csv(path, index=False)
    plan = {"clips": files, "measures": {"hinder:b": {"scale": [0, 100]}}}
    plan["scenarios"] = [{"name": clip.name, "probes": [7, 15]}]
    read = take_part(tab.page, site(plan, instructions=[], checks=[]), tmp_path)
    assert "frame 7\n" in read[1] and "frame 15\n" in read[2]
    assert "{" not in "".join(read)
    result = st.study(plan, tmp_path / "out", ratings=tmp_path / "data")
    assert set(result.predictions.human) == {100}
    assert "1 rater kept" in result.summary()
    tab.page.goto((tmp_path / "out" / "report.html").as_uri())
    tab.page.get_by_role("slider").press("End")
    assert tab.page.locator(".counter").inner_text() == "frame 15"
