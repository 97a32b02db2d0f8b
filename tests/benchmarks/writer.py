"""Counts the time of the thread that writes the log, which runs in anyone's turn."""

import contextlib
import time
from pathlib import Path
from unittest import mock

from tb_nan_plugin.recording.log import journal
from tb_nan_plugin.recording.log.journal import Journal


@contextlib.contextmanager
def background_work(contenders):
    """Collects the CPU time of our writer thread, by folder, to be added to its contender's.

    A contender trains for only its share of the time, so its clock for writing is slowed to match.
    """
    spent, take_turn = {}, Journal._take_turn

    def timed(self, *args, **kwargs):
        began, name = time.thread_time(), Path(self._log._folder).parent.name
        take_turn(self, *args, **kwargs)
        spent[name] = spent.get(name, 0) + time.thread_time() - began

    with (
        mock.patch.object(journal, "FLUSH_SECONDS", journal.FLUSH_SECONDS * contenders),
        mock.patch.object(Journal, "_take_turn", timed),
    ):
        yield spent
