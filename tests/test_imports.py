"""The direction of imports, which docs/development.md describes."""

import ast
import graphlib
from collections import Counter
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "tb_nan_plugin"
FRAMEWORKS = {"tensorflow", "keras", "tf_keras", "torch", "jax", "lightning", "transformers"}
# What each part may import, of ours and of the frameworks, besides itself.
ALLOWED = {
    "format": set(),
    "diagnosis": {"format"},
    "reading": {"format", "diagnosis"},
    "plugin": {"format", "diagnosis", "reading"},
    "recording": {"format", "diagnosis"},
    "recording/keras_objects": {"format", "diagnosis", "recording", "keras"},
    "recording/keras": {"format", "diagnosis", "recording", "recording/keras_objects", "keras"},
    "recording/keras/backends": {
        *(
            "format",
            "diagnosis",
            "recording",
            "recording/keras_objects",
            "recording/keras",
            "keras",
        ),
        *("recording/tensorflow", "recording/torch", "torch", "recording/jax", "jax"),
    },
    "recording/tensorflow": {
        *("format", "diagnosis", "recording", "recording/keras_objects", "tensorflow")
    },
    "launcher": {
        "format",
        "diagnosis",
        "reading",
        "recording",
        "recording/torch",
        "recording/keras",
    },
    "recording/jax": {"format", "diagnosis", "recording", "jax"},
    "recording/torch": {"format", "diagnosis", "recording", "torch"},
}


def part_of(module):
    first, *rest = module.split(".")
    if first != "tb_nan_plugin":
        return first if first in FRAMEWORKS else None
    return next((p for depth in (3, 2, 1) if (p := "/".join(rest[:depth])) in ALLOWED), module)


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def name_of(path):
    return ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)


@pytest.mark.parametrize("part", ALLOWED)
def test_a_part_imports_only_those_below_it(part):
    files = [path for path in (PACKAGE / part).rglob("*.py") if part_of(name_of(path)) == part]
    wrong = {
        (name_of(path), module)
        for path in files
        for module in imports(path)
        if part_of(module) not in {None, part, *ALLOWED[part]}
    }
    assert files and wrong == set()


LOWEST_FIRST = {
    "torch": ["hooks", "measure", "guard", "interpreter", "data", "step", "detect"],
    "tensorflow": ["base", "measure", "tracing", "step", "guard", "interpreter"],
    "jax": ["tracing", "step", "measure", "guard", "interpreter"],
}


@pytest.mark.parametrize("side", LOWEST_FIRST)
def test_a_side_s_folders_import_only_those_before_them(side):
    order, root = LOWEST_FIRST[side], PACKAGE / "recording" / side
    assert {path.parent.name for path in root.glob("*/*.py")} == set(order)
    for place, folder in enumerate(order):
        named = (module for path in (root / folder).glob("*.py") for module in imports(path))
        used = {module.split(".")[3] for module in named if f".recording.{side}." in module}
        assert used <= set(order[: place + 1]), folder


def test_no_folder_has_over_a_dozen_modules():
    counts = Counter(path.parent for path in PACKAGE.rglob("[!_]*.py"))
    assert [folder for folder, count in counts.items() if count > 12] == []


def test_no_modules_import_each_other_in_a_circle():
    files = {name_of(path): path for path in PACKAGE.rglob("*.py") if path.stem != "__init__"}
    graph = {
        name: {m if m in files else m.rpartition(".")[0] for m in imports(path)} & files.keys()
        for name, path in files.items()
    }
    assert set(graphlib.TopologicalSorter(graph).static_order()) == files.keys()


def test_private_names_of_tensorflow_are_in_one_file():
    private = ("tensorflow.python", "tensorflow.compiler", "tf.__internal__", "keras.src")
    users = {
        path.name
        for path in PACKAGE.rglob("*.py")
        if any(name in path.read_text() for name in private)
    }
    # The sandbox only compares modules' names with those of the ones that write files.
    assert users <= {"tensorflow_private.py", "keras_private.py", "tracing.py"}
