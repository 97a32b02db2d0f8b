"""`tb-numerics` and `tb_nan_plugin.load`."""

import csv
import io
import itertools
import json
import subprocess
import sys

import numpy as np
import pytest

from tb_nan_plugin import cli, load
from tb_nan_plugin.format import events
from tests import logs
from tests.plugin import stories


@pytest.fixture(scope="module")
def logdir(tmp_path_factory):
    folder = tmp_path_factory.mktemp("logs")
    stories.failing(folder / "digits")
    stories.healthy(folder / "fixed")
    logs.write_blocks(folder / "drifting", stories.TENSORS, stories.collapse()[..., :700])
    return folder


def rows(text):
    return list(csv.DictReader(io.StringIO(text, newline="")))


@pytest.mark.parametrize(("run", "status"), [("", 1), ("digits", 1), ("fixed", 0), ("drifting", 0)])
def test_check_exits_with_1_only_if_a_run_failed(command, logdir, run, status):
    assert command("check", logdir / run)[0] == status
    assert command("check", logdir, "--json", "--run", run)[0] == status


def test_check_says_when_where_why_and_what_to_change(command, logdir):
    _, text, errors = command("check", logdir)
    assert text.startswith("digits: FAILED at step 720 (steps 0 to 799)\n")
    for part in ("log(0)", "batch row 17", "train.py:41", "Fix", "\nfixed: healthy"):
        assert part in text
    assert errors == "" and "\x1b" not in text


def test_json_is_strict_and_has_the_documented_keys(command, logdir):
    document = json.loads(command("check", logdir, "--json")[1], parse_constant=pytest.fail)
    digits, drifting, fixed = document.pop("runs")
    assert document == {"version": 1}
    assert [run["status"] for run in (digits, drifting, fixed)] == ["failed", "warning", "healthy"]
    assert (
        " ".join(fixed)
        == "run status first_step last_step failure warnings gaps notes training attempts failures"
        " spikes float32_modules progress rollbacks"
    )
    assert " ".join(drifting["warnings"][0]) == "kind step tensor message rows"
    assert " ".join(fixed["attempts"][0]) == "first_step last_step status failure ended"
    failure = digits["failure"]
    assert digits["failures"] == [failure] == [digits["attempts"][0]["failure"]]
    assert all(failure.pop(key) for key in ("message", "evidence", "fix"))
    assert " ".join(failure.pop("op")) == "type file line source"
    assert failure == {
        "step": 720,
        "phase": "loss",
        "tensor": "loss",
        "layer": None,
        "replica": 0,
        "outcome": "poisoned",
        "cause": "log_of_zero",
        "rows": [17],
        "worker": 0,
        "restart": 0,
        "during": "training",
        "trials": [],
        "producers": [],
        **dict.fromkeys(["epoch", "batch", "examples", "base_examples", "index"]),
    }


@pytest.mark.parametrize("action", ["check", "export"])
@pytest.mark.parametrize(
    ("path", "reason"),
    [
        ("typo", "does not exist"),
        ("empty", "has no event file"),
        ("noise", "cannot be read: a damaged record header"),
        ("noise/notes.txt", "cannot be read"),
        ("mixed", "upgrade tb-nan-plugin"),
    ],
)
def test_unusable_input_exits_with_2(command, tmp_path, monkeypatch, action, path, reason):
    (tmp_path / "empty").mkdir()
    logs.append(logs.new_file(tmp_path / "noise"), b"not a record" * 10)
    (tmp_path / "noise" / "notes.txt").write_text("some notes on the run")
    stories.healthy(tmp_path / "mixed" / "old", 5)
    with monkeypatch.context() as patch:
        patch.setattr(events, "FORMAT_VERSION", 2)
        stories.healthy(tmp_path / "mixed" / "new", 5)
    status, _, errors = command(action, tmp_path / path)
    assert status == 2 and reason in errors


@pytest.mark.parametrize(
    ("option", "reason"),
    [
        ("--run=nothing", "The runs are: digits, drifting, fixed"),
        ("--run=(", "no regular expression"),
        ("--steps=9:1", "no range of steps"),
        ("--steps=x", "no range of steps"),
        ("--phase=lunch", "invalid choice"),
    ],
)
def test_a_bad_option_exits_with_2(command, logdir, option, reason):
    status, text, errors = command("export", logdir, option)
    assert (status, text) == (2, "") and reason in errors


def test_a_gap_is_shown_and_changes_no_exit_status(command, tmp_path):
    logs.append(stories.healthy(tmp_path, 5), b"\1\2\3")
    status, text, _ = command("check", tmp_path)
    assert status == 0 and "[incomplete]" in text and "healthy" not in text
    status, _, errors = command("export", tmp_path)
    assert status == 0 and "the last record is cut off" in errors


def test_export_has_one_row_for_each_tensor_of_each_step(command, logdir):
    status, text, _ = command("export", logdir / "digits")
    assert text.startswith("run,step,replica,phase,tensor,size,nan,posinf,neginf,min,max,norm,")
    assert (status, len(rows(text))) == (0, 800 * len(stories.TENSORS))
    assert "\n.,0,0,loss,loss,1,0,0,0,2.0,2.0,2.0,,,,,0,1\r\n" in text
    assert "\n.,720,0,loss,loss,1,1,0,0,,,0.0,,,,,0,1\r\n" in text


@pytest.mark.parametrize(
    ("steps", "expected"), [("2", [2]), ("1:3", [1, 2, 3]), (":1", [0, 1]), ("798:", [798, 799])]
)
def test_export_picks_runs_tensors_phases_and_steps(command, logdir, steps, expected):
    options = ["--run=fix", "--tensor=^gradients$", "--phase=clip", "--steps", steps]
    found = rows(command("export", logdir, *options)[1])
    assert [(r["run"], int(r["step"]), float(r["norm"])) for r in found] == [
        ("fixed", step, min(1 + step % 4, 3)) for step in expected
    ]


def test_export_says_so_when_nothing_matches(command, logdir):
    status, text, errors = command("export", logdir, "--tensor=nothing")
    assert (status, rows(text)) == (0, []) and "nothing matches" in errors


def test_names_stay_text_in_a_spreadsheet(command, tmp_path):
    formulas = ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t=1", "\r=1"]
    others = ['a,"b"', "two\nlines", "größe"]
    logs.write_scalars(tmp_path / "=run", {tag: [-1] for tag in formulas + others})
    found = rows(command("export", tmp_path)[1])
    assert [row["tensor"] for row in found] == [f"'{tag}" for tag in formulas] + others
    assert {(row["run"], row["min"]) for row in found} == {("'=run", "-1.0")}


def test_names_cannot_steer_the_terminal(command, tmp_path):
    logs.write_scalars(tmp_path / "\x1b[2Jrun", {"\x1b[2J loss": [1, np.nan]})
    text = command("check", tmp_path)[1]
    assert "\x1b" not in text and r"\x1b[2J loss" in text


def test_a_slow_reading_shows_progress_on_the_error_output(command, logdir, monkeypatch):
    monkeypatch.setattr(cli.time, "monotonic", itertools.count(step=10).__next__)
    _, text, errors = command("check", logdir, "--json")
    assert errors.startswith("Reading: ") and len(json.loads(text)["runs"]) == 3


def test_a_closed_pipe_ends_the_export_quietly(logdir):
    arguments = [sys.executable, "-m", "tb_nan_plugin", "export", logdir]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline().startswith(b"run,step,")
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_reading_needs_no_tensorflow(logdir):
    script = """
import sys
sys.modules["tensorflow"] = sys.modules["keras"] = None
import tb_nan_plugin
from tb_nan_plugin.cli import main
assert tb_nan_plugin.load(sys.argv[1])["digits"].series("loss").nan.sum() == 80
assert main(["export", sys.argv[1], "--steps=0"]) == 0
sys.exit(10 + main(["check", sys.argv[1]]))
"""
    result = subprocess.run([sys.executable, "-c", script, logdir], capture_output=True)
    assert (result.returncode, result.stderr) == (11, b"")


def test_load_gives_verdicts_and_numpy_series(logdir):
    runs = load(logdir)
    assert list(runs) == ["digits", "drifting", "fixed"]
    assert repr(runs["digits"]) == "<Run 'digits': failed>"
    assert runs["digits"].verdict.failure.cause == "log_of_zero"
    loss = runs["digits"].series("loss")
    assert (loss.step.dtype, loss.nan.dtype, loss.max.dtype) == (np.int64, np.int64, np.float64)
    assert loss.step[loss.nan > 0].tolist() == list(range(720, 800))
    assert runs["fixed"].series("gradients").norm[:4].tolist() == [1, 2, 3, 4]
    assert runs["fixed"].series("gradients", "clip").norm[:4].tolist() == [1, 2, 3, 3]


def test_an_unknown_tensor_is_an_error_that_says_where_to_look(logdir):
    with pytest.raises(KeyError, match="no tensor 'los'.*run.tensors"):
        load(logdir)["fixed"].series("los")
