"""Log folders as people have them."""

import os
import shutil
import subprocess
import sys
import uuid

import numpy as np
import pytest
from tensorboard.compat.proto import event_pb2

from tb_nan_plugin import load
from tb_nan_plugin.format import events
from tb_nan_plugin.reading.api import Run
from tb_nan_plugin.reading.index import read_all
from tests import logs
from tests.plugin import stories

FAILS_AT_2 = {"loss": [3, 2, np.nan]}


def failures(logdir):
    runs = load(logdir).items()
    return {name: run.verdict.failure and run.verdict.failure.step for name, run in runs}


def test_nested_runs_with_any_name_are_found(tmp_path):
    names = [".", "a", "a/b/c", "with space/lr=0.1,[x]*", "größe/实验"]
    for name in names:
        logs.write_scalars(tmp_path / name, FAILS_AT_2)
    assert failures(tmp_path) == failures(f"{tmp_path}/") == dict.fromkeys(names, 2)


def test_a_tilde_means_the_home_folder(tmp_path, monkeypatch):
    logs.write_scalars(tmp_path / "logs" / "run", FAILS_AT_2)
    monkeypatch.setenv("HOME", str(tmp_path))
    assert failures("~/logs") == {"run": 2}


def test_links_are_followed_and_each_run_appears_once(tmp_path):
    logdir = tmp_path / "logs"
    logs.write_scalars(logdir / "run", FAILS_AT_2)
    elsewhere = logs.write_scalars(tmp_path / "elsewhere", FAILS_AT_2)
    (logdir / "linked_file").mkdir()
    links = {
        "latest": logdir / "run",
        "outside": elsewhere.parent,
        f"linked_file/{elsewhere.name}": elsewhere,
        "run/loop": logdir,
        "run/events.out.tfevents.broken": tmp_path / "nothing",
        "itself": logdir / "itself",
    }
    for name, target in links.items():
        (logdir / name).symlink_to(target)
    assert failures(logdir) == {"linked_file": 2, "outside": 2, "run": 2}


def test_one_event_file_is_a_run_under_any_name(tmp_path):
    path = logs.write_scalars(tmp_path, FAILS_AT_2).rename(tmp_path / "download.bin")
    logs.write_scalars(tmp_path, {"loss": [np.nan]})
    assert failures(path) == {".": 2}


def test_stray_and_empty_files_change_nothing(tmp_path):
    path = logs.write_scalars(tmp_path / "run", FAILS_AT_2)
    before = load(tmp_path)["run"].verdict
    for name in ("notes.txt", f"._{path.name}", f"{path.name}.profile-empty", f"{path.name}.md5"):
        path.with_name(name).write_text("not an event file at all")
    path.with_name("events.out.tfevents.0.empty").touch()
    path.with_name("events.out.tfevents.1.folder").mkdir()
    os.mkfifo(path.with_name("events.out.tfevents.2.pipe"))
    logs.new_file(tmp_path / "run")
    logs.new_file(tmp_path / "run" / "validation")
    logs.new_file(tmp_path)
    assert {name: run.verdict for name, run in load(tmp_path).items()} == {"run": before}


def test_reading_writes_nothing(tmp_path):
    path = stories.failing(tmp_path / "run")
    before = path.stat().st_mtime_ns
    assert failures(tmp_path) == {"run": 720}
    assert (sorted(tmp_path.rglob("*")), path.stat().st_mtime_ns) == ([path.parent, path], before)


def test_a_missing_folder_is_an_error_that_says_what_to_give(tmp_path):
    with pytest.raises(FileNotFoundError, match="does not exist. Give the folder"):
        load(tmp_path / "typo")


def test_live_files_with_different_tags_are_one_attempt(tmp_path):
    train, evaluation = logs.new_file(tmp_path), logs.new_file(tmp_path)
    index = read_all(tmp_path)
    for step in range(10):
        logs.append(train, logs.scalar_record("loss", step, np.nan if step == 8 else 1))
        logs.append(evaluation, logs.scalar_record("accuracy", step, 0.5))
        index.reload()
    run = Run(index.runs["."])
    assert (
        run.series("loss").restart.tolist() == run.series("accuracy").restart.tolist() == [0] * 10
    )
    assert run.verdict.failure.step == 8
    assert run.verdict == load(tmp_path)["."].verdict


def test_of_live_files_with_the_same_tags_the_earliest_failure_counts(tmp_path):
    """As when every rank of a PyTorch job writes to the same folder."""
    paths, index = [logs.new_file(tmp_path) for _ in range(3)], read_all(tmp_path)
    for step in range(20):
        for path, failure in zip(paths, (15, 12, 15), strict=True):
            event = event_pb2.Event(wall_time=step, step=step)
            event.summary.value.add(tag="loss", simple_value=np.nan if step >= failure else 1)
            logs.append(path, events.frame(event.SerializeToString()))
        index.reload()
    for run in (Run(index.runs["."]), load(tmp_path)["."]):
        assert run.verdict.failure.step == 12
        assert np.bincount(run.series("loss").restart).tolist() == [20, 20, 20]


def test_a_repeated_step_merges_and_keeps_its_nan(tmp_path):
    points = [(0, 5), (1, 4), (1, np.nan), (1, 2), (2, 1)]
    logs.append(logs.new_file(tmp_path), b"".join(logs.scalar_record("loss", *p) for p in points))
    series = load(tmp_path)["."].series("loss")
    found = (series.size, series.nan, series.min, series.max, series.restart)
    assert [field[1] for field in found] == [3, 1, 2, 4, 0]
    assert failures(tmp_path) == {".": 1}


def test_a_tag_that_never_gets_a_step_keeps_every_point(tmp_path):
    record = logs.scalar_record("loss", 0, 1)
    logs.append(logs.new_file(tmp_path), record * 999 + logs.scalar_record("loss", 0, np.inf))
    series = load(tmp_path)["."].series("loss")
    assert (series.size.tolist(), series.posinf.tolist()) == ([1000], [1])


@pytest.mark.parametrize("same_file", [False, True])
def test_a_restart_from_a_checkpoint_keeps_the_nan_before_it(tmp_path, same_file):
    first = logs.write_scalars(tmp_path, {"loss": [4, 3, 2, np.nan, np.nan]})
    second = logs.write_scalars(tmp_path, {"loss": [2, 1, 1, 1]}, first=2)
    if same_file:
        logs.append(first, second.read_bytes())
        second.unlink()
    run = load(tmp_path)["."]
    assert run.series("loss").step.tolist() == [0, 1, 2, 3, 4, 2, 3, 4, 5]
    assert run.series("loss").restart.tolist() == [0] * 5 + [1] * 4
    assert (run.verdict.failure.step, run.verdict.failure.restart) == (3, 0)
    assert "The run restarted once, from step 2." in run.verdict.notes


def test_a_restart_keeps_blocks_apart_too(tmp_path):
    stories.failing(tmp_path)
    logs.write_blocks(tmp_path, stories.TENSORS, stories.training(400), first=600)
    run = load(tmp_path)["."]
    assert np.bincount(run.series("loss").restart).tolist() == [800, 400]
    assert (run.verdict.failure.step, run.verdict.last_step) == (720, 999)


def test_steps_that_keep_going_back_make_500_attempts_and_lose_no_point(tmp_path):
    points = [logs.scalar_record("loss", step, 1) for _ in range(600) for step in (1, 2)]
    logs.append(logs.new_file(tmp_path), b"".join(points) + logs.scalar_record("loss", 1, np.nan))
    series = load(tmp_path)["."].series("loss")
    assert (series.restart.max(), series.size.sum()) == (499, 1201)
    assert failures(tmp_path) == {".": 1}


def test_a_file_that_carries_on_is_no_restart(tmp_path):
    for counter in range(12):  # 10 sorts after 9
        path = logs.write_scalars(tmp_path, {"loss": [1, 1]}, first=2 * counter)
        path.rename(tmp_path / f"events.out.tfevents.5.host.77.{counter}")
    series = load(tmp_path)["."].series("loss")
    assert (series.step.tolist(), series.restart.any()) == (list(range(24)), False)


def test_after_any_change_a_reload_sees_what_a_fresh_reading_sees(tmp_path):
    folder, index = tmp_path / "run", read_all(tmp_path)

    def reloaded():
        index.reload()
        assert {n: log.verdict for n, log in index.runs.items()} == {
            n: run.verdict for n, run in load(tmp_path).items()
        }
        return [log.verdict.last_step for log in index.runs.values()]

    first = logs.write_scalars(folder, {"loss": [1] * 10})
    assert reloaded() == [9]
    second = logs.write_scalars(folder, {"loss": [1, np.nan]}, first=10)
    assert reloaded() == [11]
    second.unlink()
    assert reloaded() == [9]
    os.replace(logs.write_scalars(tmp_path / "new", {"loss": [1] * 9 + [np.nan]}), first)
    assert reloaded() == [9] and index.runs["run"].verdict.failure.step == 9
    os.truncate(first, first.stat().st_size - 1)
    assert reloaded() == [8]
    shutil.rmtree(folder)
    assert reloaded() == []


REMOTE = """
import sys
{set_up}
from pathlib import Path
from tb_nan_plugin.reading.api import Run
from tb_nan_plugin.reading.index import read_all

data = Path(sys.argv[1]).read_bytes()
path = root + "/a/b/events.out.tfevents.1.host"
put(path, data[: len(data) // 2])
index = read_all(root)
assert index.runs["a/b"].verdict.failure is None, index.runs["a/b"].verdict
put(path, data)
index.reload()
run = Run(index.runs["a/b"])
print(run.verdict.failure.step, len(run.series("loss").step), run.verdict.gaps)
print(read_all(path).runs["."].verdict.failure.step)
"""
THROUGH_FSSPEC = """
import fsspec
root, put = "memory://logs", fsspec.filesystem("memory").pipe
"""
THROUGH_TENSORFLOW = """
import tensorflow as tf
root = "ram://logs"
def put(path, data):
    tf.io.gfile.makedirs(path.rpartition("/")[0])
    if tf.io.gfile.exists(path):  # In TensorFlow 2.16, "wb" appends to a file in RAM.
        tf.io.gfile.remove(path)
    with tf.io.gfile.GFile(path, "wb") as file:
        file.write(data)
"""


@pytest.mark.parametrize(
    "set_up",
    [f"sys.modules['tensorflow'] = None{THROUGH_FSSPEC}", THROUGH_TENSORFLOW],
    ids=["without TensorFlow", "with TensorFlow"],
)
def test_a_remote_folder_is_read_through_tensorboards_filesystems(tmp_path, set_up):
    command = [sys.executable, "-c", REMOTE.format(set_up=set_up), stories.failing(tmp_path)]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.stdout == "720 800 []\n720\n", result.stderr


def test_a_scheme_that_tensorflow_lacks_falls_back_to_fsspec(tmp_path):
    import fsspec

    root = f"memory://{uuid.uuid4().hex}"
    data = logs.write_scalars(tmp_path, FAILS_AT_2).read_bytes()
    fsspec.filesystem("memory").pipe(f"{root}/run/events.out.tfevents.1.host", data)
    assert failures(root) == {"run": 2}
    with pytest.raises(FileNotFoundError):
        load(f"{root}/typo")
