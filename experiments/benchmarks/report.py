"""What it costs to write and to open the report of `village`, with every observer, as it grows.

write_seconds    `write_report`, which also draws the pictures; write_cpu is that in CPU time
megabytes        the peak memory of this process so far, simulating and inferring included
file_megabytes   the size of report.html
load_seconds     from opening the file in a new tab to a painted first view
explore_seconds  from there to a painted network, for a page that opens on its summary

Needs Playwright (the test extra), Linux or macOS, and Chromium on the PATH or at
SOCIALTOM_CHROMIUM.
"""

import os
import resource
import shutil
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from playwright.sync_api import sync_playwright

import socialtom as st

SIZES = [(40, 300), (1_000, 300), (10_000, 100)]  # agents, steps
QUICK_SIZES = [(12, 10)]
PAINTED = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"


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
    result = st.run("village", agents=agents, steps=steps)
    start, start_cpu = time.perf_counter(), time.process_time()
    path = st.views.write_report(result, folder / f"{agents}.html")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return {
        "agents": agents,
        "steps": steps,
        "write_seconds": time.perf_counter() - start,
        "write_cpu": time.process_time() - start_cpu,
        "megabytes": peak / (1e6 if sys.platform == "darwin" else 1e3),
        "file_megabytes": path.stat().st_size / 1e6,
        **open_report(browser, path),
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
