import ast
from pathlib import Path

import socialtom as st


def test_editors_see_the_names_that_are_imported_on_first_use():
    tree = ast.parse(Path(st.__file__).read_text())
    imports = next(node for node in tree.body if isinstance(node, ast.If)).body
    seen = {alias.name: node.module for node in imports for alias in node.names}
    lazy = {name: f"socialtom.{home}" for name, home in st._HOMES.items()}
    assert seen == lazy | dict.fromkeys(st._PARTS, "socialtom")
