"""The verdict covers everything that happened, and says what it did not see."""

import resource
import signal
import subprocess
import sys
import time

import keras
import numpy as np
import pytest

from tb_nan_plugin import NumericsCallback
from tb_nan_plugin.recording.log import journal
from tests.scenarios.kit import check, data, regressor


@pytest.fixture
def wait_for_a_flush(monkeypatch):
    monkeypatch.setattr(journal, "FLUSH_SECONDS", 0.2)
    return lambda: time.sleep(1)


def fit(folder, x, y, *callbacks, **options):
    callbacks = [NumericsCallback(folder), *callbacks]
    regressor().fit(x, y, batch_size=16, verbose=0, callbacks=callbacks, **options)


def test_a_script_is_mended_and_run_again_into_the_same_folder(tmp_path):
    x, y = data(64)
    for xs, ys in ((x * np.nan, y), (x, y * np.nan), (x, y)):
        fit(tmp_path, xs, ys)
    status, run = check(tmp_path)
    assert (status, run["failure"]["cause"]) == (1, "bad_input")
    assert [attempt["status"] for attempt in run["attempts"]] == ["failed", "failed", "healthy"]
    assert run["attempts"][1]["failure"]["cause"] == "bad_target"
    assert run["attempts"][2]["ended"] == "finished"
    assert check(tmp_path, "--latest")[0] == 0


def test_the_example_and_its_column_are_named_under_shuffling(tmp_path):
    x, y = data(320)
    x[100, 2] = np.nan
    fit(tmp_path, x, y, shuffle=True)
    failure = check(tmp_path)[1]["failure"]
    assert (failure["examples"], failure["index"][1:]) == ([100], [2])
    assert (failure["epoch"], failure["batch"]) == (0, failure["step"])


@pytest.mark.parametrize("during", ["validation", "prediction"])
def test_evaluate_and_predict_are_explained(tmp_path, during):
    x, y = data(64)
    x[37, 0] = np.inf
    options = {"batch_size": 16, "verbose": 0, "callbacks": [NumericsCallback(tmp_path)]}
    regressor().evaluate(x, y, **options) if during == "validation" else regressor().predict(
        x, **options
    )
    failure = check(tmp_path)[1]["failure"]
    assert [failure[key] for key in ("during", "cause", "batch", "rows")] == [
        during,
        "bad_input",
        2,
        [5],
    ]


def test_a_fit_that_crashed_says_so(tmp_path, wait_for_a_flush):
    def crash(batch, logs):
        if batch == 2:
            raise OSError("the data loader died")

    with pytest.raises(OSError):
        fit(tmp_path, *data(160), keras.callbacks.LambdaCallback(on_train_batch_end=crash))
    wait_for_a_flush()
    (attempt,) = check(tmp_path)[1]["attempts"]
    assert attempt["last_step"] == 2 and attempt["ended"] != "finished"


def test_the_disk_is_full_for_a_while(tmp_path, wait_for_a_flush):
    previous = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    roomy = resource.getrlimit(resource.RLIMIT_FSIZE)

    def weather(batch, logs):
        if batch in (10, 20):
            wait_for_a_flush()
            resource.setrlimit(resource.RLIMIT_FSIZE, (0, roomy[1]) if batch == 10 else roomy)

    x, y = data(640)
    x[30 * 16, 0] = np.nan
    try:
        fit(
            tmp_path,
            x,
            y,
            keras.callbacks.LambdaCallback(on_train_batch_end=weather),
            shuffle=False,
        )
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, roomy)
        signal.signal(signal.SIGXFSZ, previous)
    assert (check(tmp_path)[1]["failure"] or {}).get("step") == 30


def test_a_summary_call_gets_its_nan_to_disk_before_the_process_dies(tmp_path):
    program = f"""
import os, tensorflow as tf
from tb_nan_plugin import summary
with tf.summary.create_file_writer({str(tmp_path)!r}).as_default():
    for step in range(47):
        summary.tensor("loss", float("nan") if step == 46 else 1.0, step, phase="loss")
    os._exit(0)
"""
    subprocess.run([sys.executable, "-c", program], check=True)
    assert (check(tmp_path)[1]["failure"] or {}).get("step") == 46


def test_a_log_with_a_hole_is_not_called_healthy(tmp_path):
    fit(tmp_path, *data(16 * 1500))
    (file,) = tmp_path.rglob("*tfevents*")
    whole = bytearray(file.read_bytes())
    whole[len(whole) // 3 : len(whole) // 2] = bytes(len(whole) // 2 - len(whole) // 3)
    file.write_bytes(whole)
    status, run = check(tmp_path)
    assert (status, [warning["kind"] for warning in run["warnings"]]) == (0, ["incomplete"])
    assert check(tmp_path, "--fail-on", "warning")[0] == 1
