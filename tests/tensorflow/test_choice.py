"""Which way of undoing a step is chosen."""

import pytest

from tb_nan_plugin.recording.policy.options import check_options
from tb_nan_plugin.recording.tensorflow.guard.choice import Writes, choose

MIB, GIB = 1 << 20, 1 << 30
SMALL, LARGE = Writes(GIB, 100, True, True), Writes(8 * GIB, 100, True, True)


@pytest.mark.parametrize(
    ("writes", "on_failure", "situation", "expected"),
    [
        (SMALL, "warn", {}, "holds"),
        (LARGE, "skip", {}, "holds"),
        (SMALL._replace(size=MIB), "warn", {}, "holds"),
        (SMALL._replace(size=MIB), "skip", {}, "holds copies"),
        (SMALL._replace(foreseeable=False), "skip", {}, "copies"),
        (SMALL, "skip", {"force_snapshot": True}, "copies"),
        (SMALL, "skip", {"force_snapshot": True, "workers": 2}, "holds copies"),
        (SMALL._replace(repeatable=False), "skip", {}, "copies"),
        (LARGE._replace(repeatable=False), "skip", {}, "holds"),
        (SMALL._replace(repeatable=False), "warn", {}, "copies"),
        (LARGE._replace(repeatable=False), "warn", {}, ""),
        (LARGE._replace(foreseeable=False), "warn", {}, "holds"),
        (LARGE._replace(foreseeable=False), "stop", {}, "holds snapshots"),
        (Writes(8 * GIB, 8 * GIB), "stop", {}, "snapshots"),
    ],
)
def test_the_cheapest_exact_way_is_taken(writes, on_failure, situation, expected):
    choice = choose(writes, check_options("logs", {"on_failure": on_failure}), **situation)
    assert [way for way, taken in choice._asdict().items() if taken] == expected.split()
