"""Simulated participants take a collected experiment, with real clicks and keys."""

import json
import os
import runpy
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
from socialtom.studies.collecting.experiment import PACKAGES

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
Jatos = runpy.run_path(str(Path(__file__).with_name("mock_jatos.py")))["Jatos"]
CLIMBER = Path(__file__).parents[2] / "experiments" / "stimuli" / "climber.toml"
# One rating of one scene, for tests of what comes before and after.
BRIEF = STUDY | {"scenarios": STUDY["scenarios"][2:], "measures": {"help": {"scale": [0, 100]}}}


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
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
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


@pytest.fixture
def jatos(tmp_path):
    server = Jatos(tmp_path / "site")
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    yield server
    server.closing.set()
    server.shutdown()
    server.server_close()


def button(page, name):
    return page.get_by_role("button", name=name)


def begin(page, address, *answers):
    """Agree, and then read the instructions and answer the check, once for each of `answers`."""
    page.goto(address)
    assert HOSTILE in page.locator(".prose p").inner_text()
    button(page, "I agree").click()
    try_check(page, *answers)


def try_check(page, *answers):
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
        begin(page, f"{address}/?id={len(seen)}")
        button(page, "Next").click()
        item, mirrored = watch(page)
        body = page.locator("[data-role=actor] circle").first
        dot = page.locator("legend .who i").first
        fill = body.evaluate("shape => getComputedStyle(shape).fill")
        assert dot.evaluate("dot => getComputedStyle(dot).backgroundColor") == fill
        seen.append((item, mirrored, fill))
    assert len(seen) < 40


def means(result):
    return result.predictions.groupby(["measure", "item"]).human.first().to_dict()


def new_tab(page):
    """As when a participant closes the tab, and follows the link again."""
    page.goto("about:blank")
    return page.context.new_page()


def answer_once(page):
    page.get_by_role("slider").press("End")
    page.keyboard.press("Enter")


@pytest.fixture
def page(chromium):
    """A tab in a browser that may open others, on a phone."""
    errors = []
    context = chromium.new_context(has_touch=True, viewport={"width": 390, "height": 750})
    context.on("weberror", errors.append)
    yield context.new_page()
    context.close()
    assert errors == []


def test_a_reload_loses_nothing_and_is_recorded(page, site, tmp_path):
    address, rng = f"{site()}/?id=ana", np.random.default_rng(2)
    begin(page, address, 0)
    page.reload()
    page.get_by_text("Some of your answers were wrong").wait_for()
    try_check(page, 1)
    entered = rate(page, rng, by_keys=False)
    before = watch(page), page.locator("legend").first.inner_text()
    page.reload()
    assert (watch(page), page.locator("legend").first.inner_text()) == before
    entered += rate(page, rng, by_keys=False)
    page = new_tab(page)
    page.goto(address)
    entered += rate(page, rng, by_keys=False)
    with page.expect_download() as first:
        entered += rate(page, rng, by_keys=False)
    page.reload()
    with page.expect_download() as again:
        button(page, "Save the file again").click()
    first.value.save_as(tmp_path / "data" / "ana.csv")
    again.value.save_as(tmp_path / "data" / "ana (1).csv")

    rows = pd.read_csv(tmp_path / "data" / "ana.csv")
    assert rows[["reloads", "check_attempts"]].to_numpy().tolist() == [[3, 2]] * 6
    result = st.study(STUDY, ratings=tmp_path / "data")
    assert means(result) == {(measure, item): value for measure, item, value, _ in entered}
    assert "1 rater kept. Left out: none. Of the raters kept, 1 reloaded" in result.summary()


def test_a_reload_gives_no_more_tries_at_the_check(page, site):
    address = site(failed="Please return the task.", failed_url="https://example.org/failed")
    begin(page, f"{address}/?id=ana", 0)
    page.reload()
    with page.expect_download():
        try_check(page, 0)
    page = new_tab(page)
    page.goto(f"{address}/?id=ana")
    page.get_by_text("Please return the task.").wait_for()
    assert page.get_by_role("link").get_attribute("href") == "https://example.org/failed"
    assert page.get_by_role("button").all_inner_texts() == ["Save the file again"]


def test_people_without_ids_can_share_a_computer(page, site):
    address, files = site(BRIEF), []
    begin(page, address, 1)
    page = new_tab(page)
    page.goto(address)
    button(page, "No, start").click()
    button(page, "I agree").click()
    page = new_tab(page)
    page.goto(address)
    button(page, "Yes, go on").click()
    for _ in range(2):
        try_check(page, 1)
        with page.expect_download() as saved:
            answer_once(page)
        files.append(pd.read_csv(saved.value.path()))
        page.reload()
        button(page, "Start a new session").click()
        button(page, "I agree").click()
    rows = pd.concat(files)
    assert (rows.rater.nunique(), list(rows.reloads)) == (2, [1, 0])


def test_a_browser_that_stores_nothing_still_saves_the_file(page, site):
    page.add_init_script(
        "for (const area of ['localStorage', 'sessionStorage'])"
        "  Object.defineProperty(window, area, { get() { throw new Error('denied'); } });"
    )
    begin(page, site(BRIEF), 1)
    with page.expect_download() as saved:
        answer_once(page)
    assert list(pd.read_csv(saved.value.path()).rating) == [100]


def test_a_tap_anywhere_on_a_slider_answers_and_line_breaks_are_kept(page, site):
    page.goto(site(BRIEF, consent="Dr A\nRoom 2\n\n- one\n- two", checks=[], instructions="Watch."))
    assert page.locator(".prose p").inner_text() == "Dr A\nRoom 2"
    assert page.get_by_role("listitem").all_inner_texts() == ["one", "two"]
    button(page, "I agree").tap()
    button(page, "Next").tap()
    slider = page.get_by_role("slider")
    for share in 0.5, 0.52, 0.2:
        slider.wait_for()
        assert button(page, "Continue").is_disabled()
        box = slider.bounding_box()
        page.touchscreen.tap(box["x"] + share * box["width"], box["y"] + box["height"] / 2)
        assert int(slider.input_value()) == pytest.approx(100 * share, abs=2)
        assert button(page, "Continue").is_enabled()
        page.reload()


@pytest.mark.parametrize("html", ["jatos.html", "index.html"])
def test_on_jatos_someone_who_reloads_is_one_rater(page, site, jatos, tmp_path, html):
    done, jatos.page = jatos.link.replace("publix/link", "done"), html
    site(finish_url=done)
    rng = np.random.default_rng(1)
    begin(page, f"{jatos.link}?PROLIFIC_PID=ana", 1)
    entered = rate(page, rng, by_keys=False)
    page.reload()
    entered += rate(page, rng, by_keys=False)
    page = new_tab(page)
    page.goto(f"{jatos.link}?PROLIFIC_PID=ana")
    entered += rate(page, rng, by_keys=False) + rate(page, rng, by_keys=False)
    page.get_by_role("link", name="Finish").click()
    page.wait_for_url(done)
    with page.expect_response("**/resultData"):
        begin(page, jatos.link)
    assert [(len(run.results), run.state) for run in jatos.runs] == [
        (2, "STARTED"),
        (1, "FINISHED"),
        (1, "STARTED"),
    ]
    for export in jatos.export_text(tmp_path / "a.txt"), jatos.export_archive(tmp_path / "a.jrzip"):
        result = st.study(STUDY, ratings=export)
        assert means(result) == {(measure, item): value for measure, item, value, _ in entered}
        left_out = result.exclusions[["rater", "reason"]].to_numpy().tolist()
        assert left_out == [["worker-43", "did not finish"]]


@pytest.mark.parametrize("health", ["down", "hung"])
def test_without_jatos_one_still_gets_the_file_and_the_link(page, site, jatos, health):
    done = jatos.link.replace("publix/link", "done")
    site(BRIEF, finish_url=done)
    page.clock.install()
    begin(page, jatos.link, 1)
    jatos.health = health
    with page.expect_download() as saved:
        answer_once(page)
        page.clock.fast_forward(10_000)
    assert list(pd.read_csv(saved.value.path()).status) == ["finished"]
    page.get_by_text("could not be sent").wait_for()
    page.get_by_role("link", name="Finish").click()
    page.clock.fast_forward(3000)
    page.wait_for_url(done)


def test_answers_can_be_sent_again_once_jatos_is_back(page, site, jatos):
    site(BRIEF)
    begin(page, jatos.link, 1)
    jatos.health = "down"
    answer_once(page)
    again = button(page, "Try to send")
    again.wait_for()
    jatos.health = "up"
    again.click()
    button(page, "Finish").click()
    page.wait_for_url("**/end?successful=true")
    assert '"finished"' in jatos.runs[0].results[0]


def test_on_jatos_nothing_is_kept_of_one_who_declines(page, site, jatos):
    back = jatos.link.replace("publix/link", "declined")
    site(BRIEF, declined="Please return the task.", declined_url=back)
    jatos.reloadable, jatos.worker_type = False, "Jatos"
    page.goto(jatos.link)
    page.get_by_text('To the researcher: tick "Allow reload"').wait_for()
    button(page, "I do not agree").click()
    page.get_by_text("Please return the task.").wait_for()
    page.get_by_role("link", name="Finish").click()
    page.wait_for_url(back)
    assert (jatos.runs[0].results, jatos.runs[0].state) == ([None], "FAIL")
    assert page.evaluate("localStorage.length + sessionStorage.length") == 0


def test_the_climber_has_a_goal_and_its_control_is_a_plain_ball(page, site):
    page.goto(site(tomllib.loads(CLIMBER.read_text("utf-8")), instructions=[], checks=[]))
    button(page, "I agree").click()
    rules = page.locator(".prose").inner_text()
    assert "agent wants to reach the top" in rules
    assert "white ball, which has no eyes" in rules
    button(page, "Next").click()
    looks = []
    for _ in range(5):
        page.get_by_role("slider").first.wait_for()
        circles = page.locator("[data-role=partner] circle")
        looks.append((circles.count(), circles.first.get_attribute("fill") == "#FFFFFF"))
        preference = page.locator("fieldset").last
        asked, ends = (preference.locator(f"{part} .who") for part in ("legend", ".ends"))
        assert asked.all_inner_texts() == ends.all_inner_texts() != []
        for slider in page.get_by_role("slider").all():
            slider.press("End")
        form = page.locator("form").element_handle()
        page.keyboard.press("Enter")
        form.wait_for_element_state("hidden")
    assert sorted(looks) == [(1, True)] * 2 + [(5, False)] * 3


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
