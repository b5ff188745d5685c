"""The live page, served by the real command and used in Chromium."""

import base64
import io
import os
import re
import runpy
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
from matplotlib.colors import to_rgb
from PIL import Image

import socialtom as st
from socialtom import style

pytestmark = [pytest.mark.browser, pytest.mark.slow, pytest.mark.mesa]

SCRIPTS = runpy.run_path(str(Path(__file__).with_name("fetch_scripts.py")))["FOLDER"]
WORLD = """
name = "<i>club</i> $x_1$"
agents = 10
steps = 12
beta = 3
groups.kind = { share = 0.5, rho = 0.9 }
groups.cruel = { share = 0.5, rho = -0.9 }
network = { kind = "watts_strogatz", degree = 4 }
menus.gift.options = [{}, { actor = -0.5, partner = 2 }, { actor = -0.5, partner = -2 }]
"""
# No value here lies on its slider's usual steps, and the run would take hours to play.
RARE = """
agents = 30
steps = 100000
beta = 2.71828
damping = 0.3
groups.most = { share = 0.98, rho = { mean = 0.4, sd = 0.3 } }
groups.hypocrites = { share = 0.02, rho = -0.8, theta = 8 }
network = { kind = "watts_strogatz", degree = 4 }
witnesses = { watched = 0.33, count = 3 }
grids.rho = "-0.8:0.4:7"
menus.favour.options = [{}, { actor = -0.5, partner = 3 }, { actor = -0.5, partner = -3 }]
"""


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    path = tmp_path_factory.mktemp("app") / "club.toml"
    path.write_text(WORLD)
    return path


@pytest.fixture(scope="module")
def cdn():
    """Solara's scripts, on loopback."""
    if not SCRIPTS.is_dir():
        required = os.environ.get("SOCIALTOM_REQUIRE_BROWSER") == "1"
        (pytest.fail if required else pytest.skip)("no scripts; run `make browser-scripts`")
    files = partial(SimpleHTTPRequestHandler, directory=SCRIPTS)
    with ThreadingHTTPServer(("127.0.0.1", 0), files) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@contextmanager
def serving(world, cdn):
    """The page's address. The command must say nothing else, and end at Ctrl-C."""
    assets = {"SOLARA_ASSETS_CDN": cdn, "SOLARA_ASSETS_PROXY_CACHE_DIR": str(world.parent)}
    command = [sys.executable, "-m", "socialtom", "app", world, "--port", "0", "--no-browser"]
    log = world.with_suffix(".stderr")
    with (
        log.open("w") as stderr,
        subprocess.Popen(
            command, env=os.environ | assets, stdout=subprocess.PIPE, stderr=stderr, text=True
        ) as app,
    ):
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+", app.stdout.readline())
            assert address, log.read_text()
            yield address[0]
            app.send_signal(signal.SIGINT)
            assert app.wait(60) == 0
            assert [line for line in log.read_text().splitlines() if "compiling" not in line] == []
        finally:
            app.kill()


@pytest.fixture(scope="module")
def url(chromium, cdn, world):
    with serving(world, cdn) as address:
        yield address


@pytest.fixture
def page(tab, url):
    tab.page.goto(url)
    shows(tab.page, "10 agents, seed 0, step 0 of 12")
    yield tab.page
    assert [each for each in tab.requests if not each.startswith((url, "data:"))] == []


def shows(page, text):
    page.get_by_text(text).first.wait_for()


def press(page, label):
    page.get_by_role("button", name=label, exact=True).click()


def slide(page, label, end):
    """Move a slider to its "Home" or its "End"."""
    page.get_by_role("slider", name=label, exact=True).press(end)


def shown_value(page, label):
    return page.get_by_role("slider", name=label, exact=True).inner_text().strip()


def source(page, which):
    """A picture arrives apart from the texts, so this waits for the one that goes with them."""
    picture = page.get_by_alt_text(f"the {which} network")
    status = page.locator(".status").inner_text()
    return picture.and_(page.get_by_title(status, exact=True)).get_attribute("src")


def signs(page, which):
    """For each pixel of a network: 1 in the colour of help, -1 in that of hindering, or else 0."""
    picture = Image.open(io.BytesIO(base64.b64decode(source(page, which).partition(",")[2])))
    ink = 1 - np.asarray(picture.convert("RGB")) / 255
    amount = np.linalg.norm(ink, axis=-1)

    def is_in(colour):  # however faint
        pure = 1 - np.array(to_rgb(colour))
        return (amount > 0.2) & (ink @ pure > 0.995 * amount * np.linalg.norm(pure))

    return is_in(style.HELP).astype(int) - is_in(style.HINDER)


def verdict(world, observer, **changes):
    """What the page should say, from a run that never saw it."""
    score = st.run(world, observers=[observer], **changes).scores.iloc[0]
    return f"Inferred ({observer}): r = {score['r']:.2f}, RMSE = {score['rmse']:.2f}"


def test_steps_and_play_draw_the_true_network_and_reset_clears_it(page, world, tmp_path):
    shows(page, "socialtom: <i>club</i> $x_1$")
    truth = signs(page, "true")
    assert min((truth == 1).sum(), (truth == -1).sum()) > 2000
    assert not signs(page, "inferred").any()
    left, right = (
        page.get_by_alt_text(f"the {which} network").bounding_box()
        for which in ("true", "inferred")
    )
    assert left["y"] == right["y"]
    assert left["x"] + left["width"] <= right["x"] < 1280 - 400

    press(page, "Step")
    shows(page, "step 1 of 12")
    shows(page, verdict(world, "nested", steps=1))
    page.get_by_alt_text("scores by step").wait_for()
    early, first_picture = signs(page, "inferred"), source(page, "inferred")

    press(page, "▶")
    shows(page, "step 12 of 12")
    shows(page, verdict(world, "nested"))
    page.screenshot(path=tmp_path / "end.png")
    assert page.get_by_role("button", name="Step").is_disabled()
    late = signs(page, "inferred")
    assert (early * truth).sum() < 0.8 * (late * truth).sum()
    assert (late * truth).sum() > 0.5 * np.abs(truth).sum()
    assert (late * truth == -1).sum() < 0.02 * np.abs(truth).sum()

    press(page, "naive")
    shows(page, verdict(world, "naive"))

    press(page, "Reset")
    shows(page, "Inferred: nothing seen yet")
    assert not signs(page, "inferred").any()
    assert np.array_equal(signs(page, "true"), truth)
    press(page, "nested")
    press(page, "Step")
    shows(page, verdict(world, "nested", steps=1))
    assert source(page, "inferred") == first_picture


def test_sliders_take_effect_at_reset_and_a_bad_setting_is_explained(page, world, tmp_path):
    slide(page, "Share: cruel", "Home")
    slide(page, "Steps", "Home")
    page.get_by_label("Seed").fill("7")
    page.get_by_label("Seed").press("Enter")
    press(page, "Reset")
    shows(page, "10 agents, seed 7, step 0 of 1")
    assert set(np.unique(signs(page, "true"))) == {0, 1}
    press(page, "Step")
    shows(page, verdict(world, "nested", seed=7, steps=1, set={"groups.cruel.share": 0}))

    page.get_by_label("Seed").fill("seven")
    page.get_by_label("Seed").press("Enter")
    press(page, "Reset")
    shows(page, re.compile("The sliders were not applied.*seed.*seven"))
    shows(page, "10 agents, seed 0, step 0 of 12")
    page.screenshot(path=tmp_path / "refused.png")


def test_the_page_answers_clicks_while_it_plays(page):
    slide(page, "Steps", "End")
    slide(page, "Play Interval (ms)", "Home")
    press(page, "Reset")
    shows(page, "step 0 of 1000")
    press(page, "▶")
    for observer in "naive", "nested":
        press(page, observer)
        shows(page, f"Inferred ({observer})")
    press(page, "❚❚")
    page.get_by_role("button", name="▶").wait_for()
    assert "step 1000 of" not in page.locator(".status").inner_text()


@pytest.mark.parametrize("threads", [False, True], ids=["plain", "threads"])
def test_the_last_step_is_drawn_and_the_count_stops_there(page, world, threads):
    if threads:
        page.get_by_text("Use Threads").click()
        shows(page, "to avoid skipping plots")
    for key in "Home", "ArrowRight", "ArrowRight":  # 5 steps at a time, which 12 is not made of
        slide(page, "Render Interval (steps)", key)
    press(page, "▶")
    shows(page, "step 12 of 12")
    shows(page, verdict(world, "nested"))
    shows(page, re.compile(r"(Step|Time): 12(\.0)?\s*$"))


def test_reset_runs_the_very_world_warnings_show_and_ctrl_c_ends_play(tab, cdn, world, tmp_path):
    rare, page = world.with_name("rare.toml"), tab.page
    rare.write_text(RARE)
    with serving(rare, cdn) as address:
        page.goto(address)
        shows(page, "damping has no effect")
        labels = "Share: hypocrites", "Share: most", "Share watched", "Rationality", "Bystanders"
        assert [shown_value(page, each) for each in labels] == ["0.02", "0.98", "0.33", "2.72", "3"]
        before = source(page, "true")
        press(page, "Step")
        shows(page, "step 1 of")
        press(page, "Reset")
        shows(page, "step 0 of")
        assert source(page, "true") == before
        for step in range(1, 6):
            press(page, "Step")
            shows(page, f"step {step} of")
        shows(page, verdict(rare, "nested", steps=5))
        page.screenshot(path=tmp_path / "rare.png")

        slide(page, "Share: hypocrites", "ArrowRight")
        assert shown_value(page, "Share: hypocrites") == "0.03"
        press(page, "▶")
        shows(page, re.compile(r"step ([89]|\d\d+) of"))
        assert tab.errors == []
    page.goto("about:blank")
    tab.errors.clear()  # the page has lost its server
