"""Imports point one way: between the three packages, and between the parts of the core."""

import ast
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter

import pytest

from tests.samples import ROOT

CORE = ROOT / "shared/sketchshape"
# A folder may import only those in earlier lines.
LAYERS = [
    {"api"},
    {"system"},
    {"sketches", "geometry"},
    {"store", "rendering", "upright"},
    {"models"},
    {"catalog"},
    {"vectors", "stages"},
    {"channels"},
    {"writer", "remote", "concealment"},
    {"integrity"},
    {"sync", "search"},
    {"local"},
]


def imported_by(path):
    """Dotted names, those within functions and for type checking too."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def packages_imported(folder, but=None):
    paths = [path for path in (ROOT / folder).rglob("*.py") if path.parent.name != but]
    return {name.partition(".")[0] for path in paths for name in imported_by(path)}


def graph_of(folder, package):
    """What each folder or module directly within a package imports of the others."""
    graph = defaultdict(set)
    for path in set(folder.rglob("*.py")) - {folder / "__init__.py"}:
        own = path.relative_to(folder).parts[0].removesuffix(".py")
        inner = (name.removeprefix(f"{package}.") for name in imported_by(path) if name.startswith(f"{package}."))
        graph[own] |= {name.partition(".")[0] for name in inner} - {own}
    return graph


def cycle_in(graph):
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return error.args[1]
    return None


def test_imports_point_one_way_between_the_packages():
    assert not {"ray", "valkey", "fastapi", "sketchshape_services", "sketchshape_training"} & packages_imported(
        "shared"
    )
    assert "sketchshape_services" not in packages_imported("training")
    assert "sketchshape_training" not in packages_imported("services", but="cli")
    assert not any("tests" in packages_imported(folder) for folder in ("shared", "services", "training"))


@pytest.mark.parametrize("package", ["sketchshape", "sketchshape.models", "sketchshape.rendering"])
def test_the_cores_folders_import_each_other_in_no_cycle(package):
    assert cycle_in(graph_of(CORE.parent.joinpath(*package.split(".")), package)) is None


def test_a_cycle_through_an_import_within_a_function_is_found(tmp_path):
    for name, text in {"a/x.py": "from core.b import y", "b/y.py": "def f():\n    import core.a.x"}.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(text)
    assert set(cycle_in(graph_of(tmp_path, "core"))) == {"a", "b"}


def test_a_folder_reaches_only_lower_layers():
    graph = graph_of(CORE, "sketchshape")

    def reached(part):
        return set().union(*({other} | reached(other) for other in graph[part]))

    for number, layer in enumerate(LAYERS):
        for folder in layer:
            assert not reached(folder) & set().union(*LAYERS[number:]), folder
    assert "store" not in reached("models")
    assert {path.stem for path in CORE.glob("*.py")} == {"__init__", "library", "embedded", "client"}


def test_only_a_backbones_own_folder_imports_it():
    backbones = CORE / "models/backbones"
    own = tuple(f"sketchshape.models.backbones.{path.parent.name}." for path in backbones.glob("*/__init__.py"))
    others = [path for path in CORE.rglob("*.py") if path.parent.parent != backbones]
    others += [*(ROOT / "services").rglob("*.py"), *(ROOT / "training").rglob("*.py")]
    knowing = {path.name for path in others if any(name.startswith(own) for name in imported_by(path))}
    assert knowing == {"recipes.py"}  # the presets choose among them
