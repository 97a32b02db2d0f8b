"""The histories of trainers that wrote no event file."""

import json
import math

import pytest

from tb_nan_plugin import load
from tb_nan_plugin.reading.index import Index
from tb_nan_plugin.reading.ordinary import tables
from tests import logs

METRICS = (
    "epoch,step,train_loss,val_loss\n0,49,2.1,\n0,99,1.4,\n0,99,,1.5\n1,149,nan,\n1,199,nan,\n"
)
HEADER, *ROWS = METRICS.splitlines()


def write_state(folder, losses, norms):
    history = [
        {"step": 10 * point, "loss": loss, "grad_norm": norm, "epoch": point / 10}
        for point, (loss, norm) in enumerate(zip(losses, norms, strict=True), 1)
    ]
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "trainer_state.json").write_text(json.dumps({"log_history": history}))


def lightning(tmp_path, content):
    (folder := tmp_path / "version_0").mkdir(exist_ok=True)
    (folder / "metrics.csv").write_bytes(content if type(content) is bytes else content.encode())
    return load(tmp_path)["version_0"].verdict


@pytest.mark.parametrize(
    ("losses", "norms", "status"),
    [
        ([0.2] * 6, [math.nan, 0.2, 1, math.nan, 0.7, 1.5], "healthy"),
        ([9e3, 0, 0, 0, 0, 0], [math.nan] * 6, "failed"),
        ([0.6] * 6, [math.nan] * 6, "failed"),
        ([0.0] * 6, [0.0] * 6, "warning"),
    ],
)
def test_all_the_checkpoints_of_a_training_are_one_run(tmp_path, losses, norms, status):
    for points in (2, 6, 4):
        write_state(tmp_path / f"job/checkpoint-{10 * points}", losses[:points], norms[:points])
    ((name, run),) = load(tmp_path).items()
    assert (name, run.verdict.status, run.verdict.last_step) == ("job", status, 60)
    assert "tb-numerics run" in " ".join(str(run.verdict).split())


def test_event_files_take_the_place_of_the_trainers_state(tmp_path):
    write_state(tmp_path / "checkpoint-20", [1, 1], [1, 1])
    logs.write_scalars(tmp_path / "runs/today", {"train/loss": [1.0, 1.0]})
    assert list(load(tmp_path)) == ["runs/today"]


@pytest.mark.parametrize(
    "content",
    [
        METRICS,
        METRICS.replace("\n", "\r\n").encode("utf-8-sig"),
        METRICS.replace("nan", '"NaN"').replace("149", "149.0") + ",,,\n\n",
        "\n".join([HEADER, *(row.rstrip(",") for row in reversed(ROWS))]),
    ],
)
def test_metrics_give_one_verdict_however_they_were_saved(tmp_path, content):
    verdict = lightning(tmp_path, content)
    assert (verdict.failure.step, verdict.failure.tensor) == (149, "train_loss")
    assert len(verdict.attempts) == 1


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (METRICS.replace(",", ";").replace(".", ","), "with commas"),
        (METRICS.encode("utf-16"), "UTF-8"),
        (METRICS.replace("2.1", '"2,1"'), "line 2 has '2,1'"),
        (METRICS.replace("nan", "#NUM!"), "line 5 has '#NUM!'"),
        (METRICS.replace("1.4,", "1,4,7"), "line 3 does not have"),
        (METRICS.replace("149", "1e99"), "whole number"),
    ],
)
def test_metrics_that_cannot_be_read_name_the_cause(tmp_path, content, cause):
    (warning,) = lightning(tmp_path, content).warnings
    assert warning.kind == "unreadable" and cause in warning.message


@pytest.mark.parametrize(
    "text", ['{"log_history": [{"st', "[]", '{"log_history": [3]}', "[" * 10**5], ids=len
)
def test_a_broken_trainer_state_is_unreadable(tmp_path, text):
    (tmp_path / "trainer_state.json").write_text(text)
    assert "Trainer's own file" in load(tmp_path)["."].verdict.warnings[0].message


def test_a_file_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "MOST_BYTES", 10)
    assert "larger than" in lightning(tmp_path, METRICS).warnings[0].message


def test_another_programs_metrics_are_passed_over(tmp_path):
    (tmp_path / "metrics.csv").write_text("model,accuracy\nsmall,0.9\n")
    assert not load(tmp_path)


def test_a_reload_follows_a_file_that_is_written_anew(tmp_path):
    index = Index({str(tmp_path): None})
    for rows, status in ((3, "healthy"), (5, "failed")):
        (tmp_path / "metrics.csv").write_text("\n".join([HEADER, *ROWS[:rows]]))
        index.reload()
        assert (index.runs["."].verdict.status, len(index.runs["."].timelines)) == (status, 1)
