"""Fetch from npm the scripts that Solara and a collected experiment would load from a CDN.

`make browser-scripts` runs this. The folder is laid out as the CDN is, and the tests serve it.
"""

import re
import subprocess
import tarfile
from importlib.metadata import distribution
from pathlib import Path
from tempfile import TemporaryDirectory

from socialtom.studies.collecting import experiment

FOLDER = Path(__file__).parents[2] / "build" / "browser-scripts"
# Each package, and the file of Solara's that names its version.
PACKAGES = {
    "@widgetti/solara-vuetify-app": "server/templates/solara.html.j2",
    "@widgetti/vue-grid-layout": "widgets/vue/gridlayout.vue",
    "font-awesome": "server/settings.py",
    "requirejs": "server/templates/solara.html.j2",
}


def fetch(release, to):
    with TemporaryDirectory(dir=FOLDER) as scratch:
        subprocess.run(["npm", "pack", "--loglevel", "error", release], cwd=scratch, check=True)
        with tarfile.open(next(Path(scratch).glob("*.tgz"))) as archive:
            archive.extractall(scratch, filter="data")
        Path(scratch, "package").rename(to)


if __name__ == "__main__":
    solara = Path(distribution("solara").locate_file("solara"))
    releases = [
        re.search(f"{package}@[^/]+", (solara / file).read_text(encoding="utf-8"))[0]
        for package, file in PACKAGES.items()
    ]
    for release in [*releases, *experiment.PACKAGES]:
        if not (FOLDER / release).exists():
            (FOLDER / release).parent.mkdir(parents=True, exist_ok=True)
            fetch(release, FOLDER / release)
