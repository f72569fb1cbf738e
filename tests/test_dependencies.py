import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions

from samples import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def imported_modules():
    for path in (ROOT / "livedet").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from (f"{node.module}.{alias.name}" for alias in node.names)


FOREIGN = {
    name
    for name in imported_modules()
    if name.split(".")[0] not in {"livedet", *sys.stdlib_module_names}
}


def test_every_imported_library_is_declared_with_a_lower_bound():
    lists = [PROJECT["dependencies"], *PROJECT["optional-dependencies"].values()]
    declared = {re.match(r"[\w-]+", line)[0] for lines in lists for line in lines if ">=" in line}
    owners = packages_distributions()
    for top in {name.split(".")[0] for name in FOREIGN}:
        assert declared & {name.lower().replace("_", "-") for name in owners.get(top, [top])}, top


def test_no_private_name_is_imported():
    assert [name for name in FOREIGN if "._" in name] == []


def test_numba_is_bounded_above_while_its_insides_are_used():
    (numba,) = (line for line in PROJECT["dependencies"] if line.startswith("numba"))
    assert "<" in numba or not any(name.startswith("numba.core") for name in FOREIGN)
