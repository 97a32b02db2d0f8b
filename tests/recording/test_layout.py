"""Within recording/tensorflow, imports point one way."""

import pytest

from tests.test_imports import PACKAGE, imports

FOLDER = PACKAGE / "recording/tensorflow"
PREFIX = "tb_nan_plugin.recording.tensorflow."
LOWEST_FIRST = ["base", "kernel", "tracing", "step", "guard", "replay"]


@pytest.mark.parametrize("part", LOWEST_FIRST)
def test_a_folder_imports_only_those_below_it(part):
    files = list((FOLDER / part).glob("*.py"))
    ours = (module for path in files for module in imports(path) if module.startswith(PREFIX))
    used = {module.removeprefix(PREFIX).split(".")[0] for module in ours}
    assert files and used <= set(LOWEST_FIRST[: LOWEST_FIRST.index(part) + 1])


def test_every_folder_has_its_place_and_at_most_a_dozen_modules():
    folders = {path.parent for path in FOLDER.rglob("*.py")}
    assert {folder.name for folder in folders} == {"tensorflow", *LOWEST_FIRST}
    assert max(len(list(folder.glob("[!_]*.py"))) for folder in folders) <= 12
