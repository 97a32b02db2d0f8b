"""The plugin inside TensorBoard: its loaders, its flags, and logs that change."""

import os
import shutil
import subprocess
import sys
import threading

import numpy as np
import pytest

from tb_nan_plugin.plugin.loader import Loader
from tb_nan_plugin.plugin.roots import roots
from tb_nan_plugin.reading.index import Index
from tests import logs
from tests.browser import wait_for
from tests.plugin import stories


@pytest.mark.parametrize("fast", ["true", "false"])
def test_one_nan_in_20000_steps_is_found_under_either_loader(tmp_path, tensorboard, fast):
    values = stories.training(20_000)
    stories.spoil(values, [stories.LOSS], 12_345)
    logs.write_blocks(tmp_path, stories.TENSORS, values)
    server = tensorboard(tmp_path, f"--load_fast={fast}")
    wait_for(server.is_active)
    assert server.trainings()["."]["step"] == 12_345


@pytest.mark.parametrize("fast", ["true", "false"])
def test_ordinary_scalars_make_the_tab_active(tmp_path, tensorboard, fast):
    logs.write_scalars(tmp_path, {"loss": [1, 2]})
    wait_for(tensorboard(tmp_path, f"--load_fast={fast}").is_active)


def test_a_tilde_means_the_home_folder(tmp_path, tensorboard):
    stories.healthy(tmp_path / "logs" / "run", 5)
    assert list(tensorboard("~/logs", env={"HOME": str(tmp_path)}).runs()) == ["run"]


def test_logdir_spec_names_runs_as_tensorboard_does(tmp_path, tensorboard):
    for folder in ("a", "b/inner"):
        logs.write_scalars(tmp_path / folder, {"loss": [1]})
    server = tensorboard(None, f"--logdir_spec=one:{tmp_path}/a,{tmp_path}/b")
    assert list(server.runs()) == ["inner", "one/."]
    wait_for(lambda: all(f'"{name}"' in server.get("data/runs")[2] for name in server.runs()))


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ("a:/x,b:~/y:z", {"/x": "a", "~/y:z": "b"}),
        ("/x:y", {"/x:y": None}),
        ("ram://x,b:ram://y", {"ram://x": None, "ram://y": "b"}),
        ("", {}),
    ],
)
def test_a_spec_maps_folders_to_prefixes(spec, expected):
    assert roots("", spec) == expected


def test_runs_appear_grow_get_replaced_and_vanish(tmp_path, tensorboard):
    server, folder = tensorboard(tmp_path), tmp_path / "run"
    assert (server.is_active(), server.runs()) == (False, {})
    path = logs.write_scalars(folder, {"loss": [1, 1]})
    first = server.runs()["run"]
    assert server.trainings()["run"]["state"] == "healthy"
    assert server.runs()["run"] == first
    logs.append(path, logs.scalar_record("loss", 2, np.nan))
    assert server.trainings()["run"]["step"] == 2
    os.replace(logs.write_scalars(tmp_path / "new", {"loss": [5, 5, 5, 5, np.inf]}), path)
    assert server.trainings()["run"]["step"] == 4
    shutil.rmtree(folder)
    assert server.runs() == {}
    logs.write_scalars(folder, {"loss": [2, 2]})
    assert server.runs()["run"]["stamp"] != first["stamp"]


def test_runs_and_progress_are_listed_while_the_reading_goes_on(tmp_path):
    stories.healthy(tmp_path, 5)
    release = threading.Event()

    class Slow(Index):
        def reload(self, progress):
            super().reload()
            progress(1, 4)
            release.wait()

    loader = Loader(Slow({str(tmp_path): None}))
    loader.reload()
    wait_for(lambda: loader.listing()["runs"])
    assert loader.listing()["loading"] == {"done": 1, "total": 4}
    release.set()
    assert loader.listing(patience=60)["loading"] is None


def test_a_page_that_is_older_than_the_server_needs_no_reload(tmp_path):
    stories.healthy(tmp_path / "run", 5)
    loader = Loader(Index({str(tmp_path): None}))
    assert loader.run("run").verdict.last_step == 4
    assert loader.run("missing") is None


def test_an_error_while_reading_is_reported_until_a_reload_succeeds():
    errors = [OSError("the disk is gone")]

    class Flaky(Index):
        def reload(self, progress):
            if errors:
                raise errors.pop()

    loader = Loader(Flaky({}))
    loader.reload()
    assert "the disk is gone" in loader.listing(patience=60)["error"]
    loader.reload()
    assert loader.listing(patience=60)["error"] is None


def test_starting_the_plugin_reads_nothing_and_imports_no_tensorflow(tmp_path):
    script = """
import sys, threading
from tensorboard.plugins.base_plugin import TBContext
from tb_nan_plugin.plugin.plugin import NumericsPlugin
plugin = NumericsPlugin(TBContext(logdir=sys.argv[1]))
plugin.get_plugin_apps(), plugin.frontend_metadata(), plugin.is_active()
assert threading.active_count() == 1 and "tensorflow" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script, str(tmp_path)], check=True)
