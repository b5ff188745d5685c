"""What it costs to draw `village` as the population grows, and to open its report.

draw_seconds     `socialtom infer` on a run, less the same with --no-draw; draw_cpu is that in CPU
megabytes        the peak memory of the command that draws
file_megabytes   the size of report.html
load_seconds     from opening the file in a new tab to a painted first view
explore_seconds  from there to a painted network, for a page that opens on its summary

Needs Playwright (the test extra), Linux or macOS, and Chromium on the PATH or at
SOCIALTOM_CHROMIUM.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from playwright.sync_api import sync_playwright

import socialtom as st

SIZES = [(40, 300), (1_000, 300), (10_000, 100)]  # agents, steps
QUICK_SIZES = [(12, 10)]
PAINTED = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"

# A child's peak memory counts that of the process that started it, so a small one does that.
METER = """
import resource, subprocess, sys, time

start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, capture_output=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss)
"""


def infer(run, out, *options):
    """The seconds, the CPU seconds and the peak memory of the command."""
    command = [sys.executable, "-m", "socialtom", "infer", run, "--out", out, "--overwrite"]
    printed = subprocess.check_output([sys.executable, "-c", METER, *command, *options])
    return np.array(printed.split(), float)


def open_report(browser, path):
    page = browser.new_page(viewport={"width": 1280, "height": 800})
    page.set_default_timeout(120_000)

    def painted(ready):
        page.wait_for_selector(ready)
        page.evaluate(PAINTED)
        return time.perf_counter()

    start = time.perf_counter()
    page.goto(path.as_uri())
    loaded = painted("body[data-ready]")
    page.click("#to-explorer")
    explored = painted("body[data-ready=explorer]")
    page.close()
    return {"load_seconds": loaded - start, "explore_seconds": explored - loaded}


def measure(browser, folder, agents, steps):
    run, out = folder / "run", folder / "found"
    st.simulate("village", run, agents=agents, steps=steps, overwrite=True)
    bare, drawn = infer(run, out, "--no-draw"), infer(run, out)
    return {
        "agents": agents,
        "steps": steps,
        "draw_seconds": drawn[0] - bare[0],
        "draw_cpu": drawn[1] - bare[1],
        "megabytes": drawn[2] / (1e6 if sys.platform == "darwin" else 1e3),
        "file_megabytes": (out / "report.html").stat().st_size / 1e6,
        **open_report(browser, out / "report.html"),
    }


def main():
    with st.experiment(__doc__) as args, tempfile.TemporaryDirectory() as scratch:
        chromium = shutil.which(os.environ.get("SOCIALTOM_CHROMIUM", "chromium"))
        if chromium is None:
            raise st.InputError("No Chromium. Install it, or set SOCIALTOM_CHROMIUM to its path.")
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=chromium)
            sizes = QUICK_SIZES if args.quick else QUICK_SIZES + SIZES  # the first compiles kernels
            rows = [measure(browser, Path(scratch), *size) for size in sizes]
        table = pd.DataFrame(rows[0 if args.quick else 1 :])
        table.to_csv(args.out / "timings.csv", index=False)
        print(table.round(2).to_string(index=False))


if __name__ == "__main__":
    main()
