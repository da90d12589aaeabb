"""The structure of the package. `make lint` checks the order of its folders."""

import graphlib
import re
import tomllib
from pathlib import Path

import grimp

from pyrbridge.families import FAMILIES

ROOT = Path(__file__).parents[1]
SOURCES = {p.relative_to(ROOT): p.read_text("utf-8") for p in (ROOT / "pyrbridge").rglob("*.py")}


def test_no_import_is_circular_but_the_lazy_ones_of_plots_and_pages():
    graph = grimp.build_graph("pyrbridge", cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    imports["pyrbridge.results"] -= {"pyrbridge.report.plot", "pyrbridge.report.page.render"}
    order = list(graphlib.TopologicalSorter(imports).static_order())  # raises on a cycle
    assert order.index("pyrbridge.errors") < order.index("pyrbridge.results")


def test_only_the_interfaces_import_the_package_root():
    importers = {p.parts[1] for p, s in SOURCES.items() if re.search(r"import pyrbridge\b", s)}
    assert importers <= {"cli", "sklearn.py", "loading.py", "__init__.py"}


def test_r_scripts_are_run_only_by_their_wrappers():
    callers = {p.parts[1:3] for p, source in SOURCES.items() if "run_script(" in source}
    assert callers == {("r", "packages"), ("r", "transport")}


def test_no_module_but_the_families_own_compares_a_familys_name():
    names = "|".join({family.name for family in FAMILIES})
    comparison = re.compile(rf'family(\.name)? (==|!=|in|not in) [(\[{{]?"({names})"')
    assert [path for path, source in SOURCES.items() if comparison.search(source)] == []


def test_the_wheel_lists_every_folder():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    assert {".".join(path.parent.parts) for path in SOURCES} <= set(listed)
