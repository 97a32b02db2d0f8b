"""The log reaches the disk, whatever happens to the disk."""

import contextlib
import os
import resource
import shutil
import signal
import subprocess
import sys
import threading
import uuid
from pathlib import Path

import numpy as np
import pytest

from tb_nan_plugin.diagnosis.warnings.spikes import HISTORY
from tb_nan_plugin.format import files, stats
from tb_nan_plugin.format.notes import (
    End,
    Evaluation,
    Hazard,
    Place,
    Remark,
    Replay,
    Rescue,
    Start,
    Unrecorded,
)
from tb_nan_plugin.format.schema import Tensor
from tb_nan_plugin.reading.index import read_all
from tb_nan_plugin.recording.faults import Faults
from tb_nan_plugin.recording.layout import Layout
from tb_nan_plugin.recording.log import backlog, journal
from tb_nan_plugin.recording.log.journal import Journal

LAYOUT = Layout([Tensor("scores", "activation"), Tensor("loss", "loss")], [[0], [1]])
PATIENCE = 60  # seconds, which only a test that fails has to wait


@pytest.fixture(autouse=True)
def no_flush_by_the_clock(monkeypatch):
    monkeypatch.setattr(journal, "FLUSH_SECONDS", 10.0 * PATIENCE)


@contextlib.contextmanager
def recording(folder, watch=lambda: None):
    with contextlib.closing(Journal(str(folder), 0, watch, Faults(str(folder)))) as log:
        log.note(Start(0))
        yield log


def add(log, steps, bad=(), score=1.0):
    for step in steps:
        loss = np.nan if step in bad else 1 + step % 7 / 100
        log.add(step, LAYOUT, stats.of_scalars(np.array([score, loss])).T)


def train(log, steps, bad=(), per_flush=10):
    for start in range(0, len(steps), per_flush):
        add(log, steps[start : start + per_flush], bad)
        log.flush()


def read(folder):
    """The one attempt in the folder, its steps, and the verdict."""
    (run,) = read_all(str(folder)).runs.values()
    (timeline,) = run.timelines
    assert run.verdict.gaps == []
    return timeline, timeline.window(range(len(timeline.tensors))).steps.tolist(), run.verdict


@contextlib.contextmanager
def files_limited_to(size):
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


def test_steps_wait_while_the_disk_is_full(tmp_path):
    with recording(tmp_path) as log:
        train(log, range(20))
        with pytest.warns(RuntimeWarning, match="Cannot write") as caught, files_limited_to(50):
            train(log, range(20, 60), bad=[45])
        train(log, range(60, 70))
    timeline, steps, verdict = read(tmp_path)
    assert (steps, verdict.failure.step, len(caught)) == (list(range(70)), 45, 1)
    assert timeline.notes == [Start(0)]


def test_a_write_that_is_cut_off_is_taken_back_and_goes_into_a_new_file(tmp_path):
    with recording(tmp_path) as log:
        train(log, range(100))
        (first,) = tmp_path.iterdir()
        with files_limited_to(first.stat().st_size + 30):
            train(log, range(100, 110))
    timeline, steps, _ = read(tmp_path)
    assert (steps, len(list(tmp_path.iterdir()))) == (list(range(110)), 2)
    assert timeline.outline([1])[stats.SIZE] == 110


def test_a_backlog_that_overflows_keeps_the_nan_and_reports_what_it_dropped(tmp_path, monkeypatch):
    monkeypatch.setattr(backlog, "MAX_BYTES", 2000)
    with recording(tmp_path) as log:
        train(log, range(30))
        with pytest.warns(RuntimeWarning), files_limited_to(0):
            train(log, range(30, 600), bad=[45])
        train(log, range(600, 610))
    timeline, steps, verdict = read(tmp_path)
    losses = timeline.notes_of(Unrecorded)
    assert [loss.step for loss in losses] == [30, 50]
    dropped = [step for loss in losses for step in range(loss.step, loss.last + 1)]
    assert sorted(steps + dropped) == list(range(610))
    assert verdict.failure.step == 45
    assert log.timeline().notes_of(Unrecorded) == losses


def test_a_deleted_log_comes_back_readable_and_says_what_is_missing(tmp_path):
    with recording(tmp_path / "run") as log:
        train(log, range(30))
        shutil.rmtree(tmp_path / "run")
        train(log, range(30, 50))
    timeline, steps, verdict = read(tmp_path)
    assert steps == list(range(30, 50))
    assert timeline.notes == [Start(0), Unrecorded(0, 29, "the log file was deleted")]
    assert [warning.kind for warning in verdict.warnings] == ["incomplete"]


@pytest.mark.parametrize("scheme", ["ram", "memory"])
def test_an_object_store_gets_each_byte_only_a_few_times(scheme, monkeypatch):
    uploads, write_file = [], files.write

    def counting(path, data):
        uploads.append((path, len(data)))
        write_file(path, data)

    monkeypatch.setattr(files, "write", counting)
    folder = f"{scheme}://{uuid.uuid4().hex}"
    with recording(folder) as log:
        train(log, range(1000), bad=[777])
    timeline, steps, verdict = read(folder)
    assert (steps, verdict.failure.step, timeline.notes) == (list(range(1000)), 777, [Start(0)])
    sizes = dict(uploads)
    assert sum(size for _, size in uploads) <= 4 * sum(sizes.values())
    assert len(sizes) <= len(uploads) / 3


@pytest.mark.parametrize("root", ["", "ram:/", "memory:/"])
def test_a_whole_file_is_written_into_a_new_folder(root, tmp_path):
    path = f"{root}{tmp_path}/captures/step_3.npz"
    assert not files.exists(path)
    files.write(path, b"batch")
    assert files.exists(path)


def test_notes_without_any_step_are_written(tmp_path):
    notes = [Start(0, during="validation"), Evaluation(0, "validation"), End(0, "finished")]
    with contextlib.closing(Journal(str(tmp_path), 0, lambda: None, Faults(""))) as log:
        for note in notes:
            log.note(note)
    timeline, steps, _ = read(tmp_path)
    assert (timeline.notes, steps) == (notes, [])


def test_a_start_that_is_written_before_any_step_places_its_worker(tmp_path):
    for worker in (1, 0):
        with contextlib.closing(Journal(str(tmp_path), worker, lambda: None, Faults(""))) as log:
            log.note(Remark(7, f"worker {worker} is early"))
            log.flush()
            log.note(Start(7, workers=2))
            log.flush()
            add(log, [7, 8])
    timeline, steps, verdict = read(tmp_path)
    assert (steps, len(verdict.attempts), len(timeline.notes_of(Remark))) == ([7, 8], 1, 2)


def test_hurry_writes_without_waiting_for_the_clock(tmp_path):
    written = threading.Event()
    with recording(tmp_path, written.set) as log:
        add(log, range(5), bad=[4])
        log.hurry()
        assert written.wait(PATIENCE)
        assert read(tmp_path)[2].failure.step == 4


def test_memory_is_bounded_when_many_steps_are_skipped(tmp_path):
    def skip_every_third(steps):
        for step in steps:
            add(
                log,
                [step],
                bad=[step] if step % 3 == 2 else (),
                score=-np.inf if step == 999 else 1,
            )
            if step % 3 == 2:
                for note in (Rescue(step), Replay(step, like=2), Place(step)):
                    log.note(note)
            if step % 100 == 99:
                log.flush()
        timeline = log.timeline()
        return timeline, timeline.window([0, 1])

    with recording(tmp_path) as log:
        log.note(hazard := Hazard(0, "unguarded_log", None, "The loss takes a bare log."))
        early, early_frame = skip_every_third(range(3000))
        late, frame = skip_every_third(range(3000, 9000))
    assert len(late.notes) == len(early.notes) and len(frame.steps) == len(early_frame.steps)
    assert late.notes[:2] == [Start(0), hazard]
    assert late.outline([0])[stats.NEGINF] == 1
    failing = frame.steps[stats.non_finite(frame.values)[1]]
    assert set(failing.tolist()) <= {note.step for note in late.notes_of(Rescue)}


def test_the_process_sees_the_numbers_of_the_log_and_the_past_of_each_new_step(tmp_path):
    with recording(tmp_path) as log:
        train(log, range(1000), per_flush=3)
        train(log, range(1000, 1250), per_flush=250)
        kept = log.timeline().window([0, 1], 1000 - HISTORY)
    assert kept.steps.tolist() == list(range(1000 - HISTORY, 1250))
    written = read(tmp_path)[0].window([0, 1], 1000 - HISTORY)
    np.testing.assert_array_equal(kept.values, written.values)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_writes_nothing_and_waits_for_no_lock(tmp_path):
    with recording(tmp_path) as log:
        add(log, range(5))
        with log._log._lock, log._thread_lock:  # as when the background thread is writing
            if not (child := os.fork()):
                try:
                    signal.alarm(PATIENCE)
                    add(log, range(5, 300))
                    log.add_detail(4, LAYOUT.tensors, stats.of_scalars(np.ones(2)))
                    log.note(End(299, "error"))
                    for call in (log.hurry, log.flush_soon, log.timeline, log.close):
                        call()
                    os._exit(0)
                finally:
                    os._exit(1)
        assert os.waitpid(child, 0)[1] == 0 and not list(tmp_path.iterdir())
    timeline, steps, _ = read(tmp_path)
    assert (steps, timeline.notes) == (list(range(5)), [Start(0)])


def test_the_exit_writes_what_is_left_and_needs_no_framework(tmp_path):
    program = f"""
import atexit, sys
from tests.recording.test_journal import End, Faults, Journal, add
log = Journal({str(tmp_path)!r}, 0, lambda: None, Faults(""))
atexit.register(lambda: log.note(End(4, "error")))  # runs after the journal's own
add(log, range(5))
assert "tensorflow" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True, cwd=Path(__file__).parents[2])
    timeline, steps, _ = read(tmp_path)
    assert (steps, timeline.notes) == (list(range(5)), [End(4, "error")])
