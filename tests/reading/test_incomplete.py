"""What was not seen is never called healthy."""

import uuid

import fsspec
import numpy as np
import pytest
from fsspec.implementations.memory import MemoryFileSystem

from tb_nan_plugin import load
from tb_nan_plugin.format import block, events
from tb_nan_plugin.format.notes import End, Start, Unrecorded
from tb_nan_plugin.reading.index import read_all
from tests import logs
from tests.reading.trainings import TENSORS, poisoned, text_of, train, verdict_of


def incomplete(folder):
    (warning,) = verdict_of(folder).warnings
    assert warning.kind == "incomplete"
    return warning


@pytest.mark.parametrize("per_block", [2, 256])
def test_a_block_that_is_gone_without_a_trace_is_missed(tmp_path, per_block):
    path = logs.new_file(tmp_path)
    records = list(logs.block_records(logs.steady(TENSORS, 1024), per_block=per_block))
    del records[2]
    logs.append(path, logs.schema_record(TENSORS) + b"".join(records))
    assert f"Steps {2 * per_block} to {3 * per_block - 1} ran" in incomplete(tmp_path).message


@pytest.mark.parametrize(("odd", "missing"), [([1, 3, 5, 7], []), ([1, 5, 7], [3])])
def test_steps_may_be_spread_over_several_schemas(tmp_path, odd, missing):
    path = logs.new_file(tmp_path)
    for schema, steps in enumerate([[0, 2, 4, 6], odd]):
        tensors = TENSORS[schema:]
        data = block.encode(schema, np.array(steps), logs.steady(tensors, len(steps)))
        logs.append(path, logs.schema_record(tensors, id=schema))
        logs.append(path, events.record(events.BLOCK, data, steps[0], 1.0))
    assert [warning.step for warning in verdict_of(tmp_path).warnings] == missing


def test_the_opening_and_the_closing_record_say_which_steps_ran(tmp_path):
    notes = [Start(0, closes=True), End(29, "finished")]
    logs.write_blocks(tmp_path, TENSORS, logs.steady(TENSORS, 10), first=10, notes=notes)
    assert "Steps 0 to 9, 20 to 29 ran" in incomplete(tmp_path).message


def test_a_checkpoint_beyond_the_end_of_a_killed_attempt_shows_lost_steps(tmp_path):
    train(tmp_path, range(50), ended=None)
    train(tmp_path, range(60, 99))
    assert "Steps 50 to 59 ran" in incomplete(tmp_path).message
    assert verdict_of(tmp_path).of_latest().status == "healthy"


def test_recording_that_broke_off_gives_its_reason_once(tmp_path):
    train(tmp_path, range(10), notes=[Unrecorded(10, None, "no memory")], ended=End(99, "finished"))
    said = "Steps from 10 on ran unrecorded: no memory. A failure there would not be seen."
    assert incomplete(tmp_path).message == said


def test_summaries_may_be_logged_now_and_then(tmp_path):
    logs.write_scalars(tmp_path, {"loss": [1, 1]})
    logs.write_scalars(tmp_path, {"loss": [1, 1]}, first=100)
    assert verdict_of(tmp_path).status == "healthy"


@pytest.mark.parametrize("content", [b"", logs.schema_record(TENSORS)], ids=["bare", "schema"])
def test_a_run_with_only_a_header_is_listed(tmp_path, command, content):
    logs.append(logs.new_file(tmp_path / "early"), content)
    assert "holds no step" in incomplete(tmp_path).message
    assert command("check", tmp_path)[0] == 2
    train(tmp_path / "good", range(5))
    assert [command("check", tmp_path, "--fail-on", on)[0] for on in ("failure", "warning")] == [
        0,
        1,
    ]


def test_a_rerun_of_ours_that_left_only_a_header_is_the_latest_attempt(tmp_path):
    train(tmp_path, range(5))
    path = logs.new_file(tmp_path)
    path.rename(f"{path}.numerics")
    assert [attempt.status for attempt in verdict_of(tmp_path).attempts] == ["healthy", "warning"]


def test_a_log_without_its_closing_record_is_still_going_or_was_killed(tmp_path):
    path = train(tmp_path, range(10), ended=None)
    assert verdict_of(tmp_path).status == "healthy"
    assert "healthy so far" in text_of(tmp_path) and "or was killed" in text_of(tmp_path)
    logs.append(path, logs.note_records(End(9, "finished")))
    assert verdict_of(tmp_path).notes == []


@pytest.fixture
def store(tmp_path):
    """The root of a failed and a healthy run in memory."""
    root, memory = f"memory://{uuid.uuid4().hex}", fsspec.filesystem("memory")
    runs = {"bad/numerics": poisoned(tmp_path, range(9), at=5), "good": train(tmp_path, range(9))}
    for name, path in runs.items():
        memory.pipe(f"{root}/{name}/{path.name}", path.read_bytes())
    yield root
    memory.rm(root, recursive=True)


def test_a_remote_listing_that_fails_hides_no_run(store, command, monkeypatch):
    def ls(self, path, **options):
        if path.endswith("/bad"):
            raise TimeoutError("the store is busy")
        return working(self, path, **options)

    index, working = read_all(store), MemoryFileSystem.ls
    with monkeypatch.context() as patch:
        patch.setattr(MemoryFileSystem, "ls", ls)
        status, text, errors = command("check", store)
        assert status == 2 and "the store is busy" in errors and "[incomplete]" in text
        index.reload()
        verdict = index.runs["bad/numerics"].verdict
        assert verdict.failure.step == 5 and "cannot be listed" in verdict.gaps[0].reason
    index.reload()
    assert {name: log.damage for name, log in index.runs.items()} == {
        "bad/numerics": [],
        "good": [],
    }


def test_listing_makes_no_request_for_each_object(store, monkeypatch):
    requests = []
    for name in ("ls", "info", "exists", "isdir"):
        method = getattr(MemoryFileSystem, name)
        monkeypatch.setattr(
            MemoryFileSystem, name, lambda *a, m=method, **k: requests.append(a) or m(*a, **k)
        )
    load(store)
    few = len(requests)
    for number in range(50):
        fsspec.filesystem("memory").pipe(f"{store}/good/image_{number}.png", b"")
    requests.clear()
    assert list(load(store)) == ["bad/numerics", "good"]
    assert len(requests) == few
