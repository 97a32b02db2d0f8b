import inspect

import pytest

from tb_nan_plugin.recording.policy.options import check_options, takes_options


def test_a_class_shows_each_option_with_its_default():
    @takes_options
    class Door:
        """Records."""

        def __init__(self, log_dir, **options): ...

    shown = {name: one.default for name, one in inspect.signature(Door).parameters.items()}
    assert shown == {
        "log_dir": inspect.Parameter.empty,
        "on_failure": "warn",
        "on_spike": "warn",
        "detail": "auto",
        "replay": True,
        "capture_dir": None,
        "include": None,
        "exclude": None,
        "rollback": False,
        "on_event": None,
    }
    assert all(f"\n    {name}: " in Door.__doc__ for name in shown.keys() - {"log_dir"})


@pytest.mark.parametrize(
    ("given", "error", "words"),
    [
        ({"on_nan": "skip"}, TypeError, "no option 'on_nan'.*on_failure"),
        ({"stopped_by": "launcher"}, TypeError, "no option 'stopped_by'"),
        ({"on_spike": "ignore"}, ValueError, "on_spike='ignore': use one of 'warn'"),
        ({"include": "("}, ValueError, "no regular expression"),
        ({"capture_dir": 3}, TypeError, "capture_dir must be a folder"),
    ],
)
def test_a_wrong_option_is_refused_with_the_remedy(given, error, words):
    with pytest.raises(error, match=words):
        check_options("logs", given)
