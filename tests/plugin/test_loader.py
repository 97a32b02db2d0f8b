"""A fault while the tab's logs are read."""

import threading

from tb_nan_plugin.plugin.loader import Loader

PATIENCE = 60  # seconds, which only a test that fails has to wait


class BrokenIndex:
    def reload(self, advance):
        raise KeyError("a fault")


def test_it_is_shown_at_each_reload_and_logged_once(lenient, caplog):
    loader = Loader(BrokenIndex())
    for _ in range(2):
        loader.reload()
        assert "a fault" in loader.listing(PATIENCE)["error"]
    assert len(caplog.records) == 1


def test_under_the_strict_switch_it_raises_and_leaves_no_request_waiting(monkeypatch):
    raised = threading.Event()
    monkeypatch.setattr(threading, "excepthook", lambda _: raised.set())
    assert Loader(BrokenIndex()).run("any") is None
    assert raised.wait(PATIENCE)
