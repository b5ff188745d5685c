"""Every example in the manual runs as written, each page in an empty folder.

A page's `python` blocks share one namespace. In `sh` blocks, lines that start with `socialtom`
are run. A comment just above a block can say `file: NAME` to save it, or `not run`.
"""

import os
import re
import shlex
import sys
from contextlib import ExitStack, redirect_stdout
from pathlib import Path

import pytest

import socialtom as st
from socialtom.cli import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^(?:<!-- ([^\n]*) -->\n)?```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def name_of(page):
    return str(page.relative_to(ROOT))


def run_command(line, monkeypatch):
    command, _, target = line.partition(" > ")
    monkeypatch.setattr(sys, "argv", shlex.split(command, comments=True))
    with ExitStack() as stack, pytest.raises(SystemExit) as exit_:
        if target:
            file = stack.enter_context(Path(target.split()[0]).open("w", encoding="utf-8"))
            stack.enter_context(redirect_stdout(file))
        main()
    assert not exit_.value.code, line


def has_examples(page):
    blocks = BLOCK.findall(page.read_text(encoding="utf-8"))
    return any(note != "not run" and kind in ("python", "sh") for note, kind, _ in blocks)


@pytest.mark.slow
@pytest.mark.parametrize("page", list(filter(has_examples, PAGES)), ids=name_of)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for note, kind, code in BLOCK.findall(page.read_text(encoding="utf-8")):
        if note.startswith("file: "):
            Path(note.removeprefix("file: ")).write_text(code, encoding="utf-8")
        elif note != "not run" and kind == "python":
            exec(compile(code, name_of(page), "exec"), namespace)
        elif note != "not run" and kind == "sh":
            for line in code.replace("\\\n", " ").splitlines():
                if line.startswith("socialtom "):
                    run_command(line, monkeypatch)


def test_every_link_leads_somewhere_and_every_page_is_linked():
    reached = {ROOT / "README.md"}
    for page in PAGES:
        text = BLOCK.sub("", page.read_text(encoding="utf-8"))
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            path = Path(os.path.normpath(page.parent / target)) if target else page
            assert path.exists(), f"{name_of(page)}: {target}"
            reached.add(path)
            if anchor:
                headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
                slugs = [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
                assert anchor in slugs, f"{name_of(page)}: {target}#{anchor}"
    assert [name_of(page) for page in PAGES if page not in reached] == []


def test_the_api_page_lists_every_public_name():
    page = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    for part in (st, st.scenes, st.preferences, st.beliefs, st.clips, st.studies, st.views):
        assert [name for name in part.__all__ if not re.search(rf"`{name}[`(]", page)] == []
