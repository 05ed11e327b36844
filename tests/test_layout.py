"""The shape of the package: which way imports run, and what they cost."""

import ast
import re
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

import mne_kgti as kg

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "mne_kgti"
# The contributor's page lists the parts in the order in which they may import.
ORDER = re.findall(
    r"^\| `(\w+)(?:/|\.py)` \|",
    (ROOT / "docs" / "contributing.md").read_text("utf-8"),
    re.MULTILINE,
)
MNE = ("mne", "mne_connectivity", "mne_lsl")


def used_names(source, package):
    """Yield the dotted names that a module imports, or reaches from an import."""
    nodes, bound = list(ast.walk(ast.parse(source))), {}
    for node in nodes:
        if isinstance(node, ast.Import):
            for alias in node.names:
                top = alias.name.partition(".")[0]
                bound[alias.asname or top] = alias.name if alias.asname else top
                yield alias.name
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            for alias in node.names:
                bound[alias.asname or alias.name] = f"{module}.{alias.name}"
                yield f"{module}.{alias.name}"
    for node in nodes:
        if isinstance(node, ast.Attribute):
            first, _, rest = ast.unparse(node).partition(".")
            if first in bound:
                yield f"{bound[first]}.{rest}"


@pytest.fixture(scope="module")
def uses():
    """Each (part, file, name split at its dots) in the package."""
    found = []
    for path in PACKAGE.rglob("*.py"):
        file = path.relative_to(PACKAGE)
        package = ".".join(["mne_kgti", *file.parent.parts])
        for name in used_names(path.read_text("utf-8"), package):
            found.append((Path(file.parts[0]).stem, str(file), name.split(".")))
    return found


def test_the_scan_sees_relative_late_and_aliased_uses():
    source = "import mne as m\ndef f():\n    from .. import viz\n    m.utils._check()"
    names = set(used_names(source, "mne_kgti.core"))
    assert {"mne_kgti.viz", "mne.utils._check"} <= names


def test_the_contributors_page_lists_every_part():
    parts = {path.stem for path in PACKAGE.glob("[a-z]*") if path.suffix != ".typed"}
    assert sorted(ORDER) == sorted(parts)


def test_imports_run_one_way(uses):
    backwards = [
        (file, ".".join(name))
        for part, file, name in uses
        if part in ORDER
        and name[0] == "mne_kgti"
        and set(name[1:2]) & set(ORDER[ORDER.index(part) + 1 :])
    ]
    assert not backwards


def test_the_core_knows_nothing_of_mne(uses):
    assert not [file for part, file, name in uses if part == "core" and name[0] in MNE]


def test_no_private_names_of_mne(uses):
    private = [
        (file, ".".join(name))
        for _, file, name in uses
        if name[0] in MNE and any(re.match("_(?!_)", word) for word in name)
    ]
    assert not private


@pytest.mark.parametrize(
    "command", [["-c", "import mne_kgti"], ["-m", "mne_kgti", "-h"]]
)
def test_starting_loads_no_heavy_library(command):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *command],
        capture_output=True,
        text=True,
        check=True,
    )
    loaded = set(re.findall(r"\| +(\w+)[\w.]*$", done.stderr, re.MULTILINE))
    assert "mne_kgti" in loaded
    heavy = {"matplotlib", "numba", "numpy", "pandas", "scipy", "sklearn", *MNE}
    assert not loaded & heavy


def test_the_api_page_lists_every_public_name():
    page = (ROOT / "docs" / "api.rst").read_text("utf-8")
    listed = set(re.findall(r"^   (\w+)$", page, re.MULTILINE))
    modules = [kg, kg.datasets, kg.metrics, kg.simulation, kg.stats, kg.viz]
    public = {n for m in modules for n in m.__all__ if callable(getattr(m, n))}
    assert listed == public


def test_no_private_attribute_of_an_estimator_is_reached_from_outside():
    estimators = (kg.KernelGraph, kg.OnlineKernelGraph)
    private = {
        name for kind in estimators for name in dir(kind) if re.match("_[a-z]", name)
    }
    assert "_graph" in private
    reached = [
        (path.name, ast.unparse(node))
        for path in PACKAGE.rglob("*.py")
        if path.parent.name != "estimators"
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Attribute)
        and node.attr in private
        and ast.unparse(node.value) != "self"
    ]
    assert not reached
