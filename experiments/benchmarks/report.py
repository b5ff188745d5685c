"""What it costs to write and to open the report of `village` as it grows, beside inferring.

The report is all that `--no-draw` leaves out: report.html, the pictures and network.graphml. That
of `infer` has the nested observer alone. That of `run` has three observers, the truth and the
outcomes. Neither side counts starting Python or loading kernels. A run is simulated to a folder for
each of `--seeds`, and the table gives medians.

infer_seconds    `st.infer` with each observer; infer_cpu is that in processor time
write_seconds    the report of those observers; write_cpu likewise
ratio            writing over inferring; cpu_ratio likewise
megabytes        the peak memory of this process so far, simulating and inferring included
file_megabytes   the size of report.html
load_seconds     from opening the file in a new tab to a painted first view
explore_seconds  from there to a painted network, for a page that opens on its summary

Needs Playwright (the test extra), Linux or macOS, and Chromium on the PATH or at
SOCIALTOM_CHROMIUM.
"""

import argparse
import os
import resource
import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from playwright.sync_api import sync_playwright

import socialtom as st
from socialtom.views.overview import Overview
from socialtom.views.report import write_pictures

SIZES = ["40x300", "1000x300", "10000x100"]  # agents by steps
QUICK_SIZE = "12x10"
MORE_OBSERVERS = {"infer": ["nested"], "run": ["naive", "cues"]}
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


def clocks():
    return np.array([time.perf_counter(), time.process_time()])


def measure(browser, folder, size, seed):
    """A row for the report of `infer`, and one for that of `run`."""
    agents, steps = map(int, size.split("x"))
    run = st.simulate("village", folder / f"{size}_{seed}", agents=agents, steps=steps, seed=seed)
    found, inferring = {}, np.zeros(2)
    besides = {"infer": {}, "run": {"truth": run.truth, "outcomes": run.outcomes}}
    for command, names in MORE_OBSERVERS.items():
        start = clocks()
        found |= {name: st.infer(run, observer=name) for name in names}
        middle = clocks()
        write_pictures(folder, Overview(found, title="village", **besides[command]))
        writing, inferring = clocks() - middle, inferring + middle - start
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        yield {
            "agents": agents,
            "steps": steps,
            "command": command,
            **dict(zip(["infer_seconds", "infer_cpu"], inferring, strict=True)),
            **dict(zip(["write_seconds", "write_cpu"], writing, strict=True)),
            **dict(zip(["ratio", "cpu_ratio"], writing / inferring, strict=True)),
            "megabytes": peak / (1e6 if sys.platform == "darwin" else 1e3),
            "file_megabytes": (folder / "report.html").stat().st_size / 1e6,
            **open_report(browser, folder / "report.html"),
        }


def main():
    parser = argparse.ArgumentParser(add_help=False)
    parser.add_argument("--sizes", nargs="+", default=SIZES)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    own, sys.argv[1:] = parser.parse_known_args()
    with st.experiment(__doc__) as args, tempfile.TemporaryDirectory() as scratch:
        chromium = shutil.which(os.environ.get("SOCIALTOM_CHROMIUM", "chromium"))
        if chromium is None:
            raise st.InputError("No Chromium. Install it, or set SOCIALTOM_CHROMIUM to its path.")
        with sync_playwright() as playwright:
            browser, folder = playwright.chromium.launch(executable_path=chromium), Path(scratch)
            rows = list(measure(browser, folder, QUICK_SIZE, 0))  # which loads the kernels
            if not args.quick:
                runs = [(size, seed) for size in own.sizes for seed in own.seeds]
                rows = [row for each in runs for row in measure(browser, folder, *each)]
        table = pd.DataFrame(rows).groupby(["agents", "steps", "command"]).median().reset_index()
        table.to_csv(args.out / "timings.csv", index=False)
        print(table.round(2).to_string(index=False))


if __name__ == "__main__":
    main()
