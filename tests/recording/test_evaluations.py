"""Which passes over data are news for the log."""

from tb_nan_plugin.recording.policy.evaluations import Evaluations

HELD_OUT, OTHER = ("validation", "held out"), ("validation", "other")


def test_only_the_first_of_several_clean_passes_is_news():
    evaluations, news = Evaluations(), []
    for _ in range(2):
        evaluations.add(HELD_OUT, failed=False)
        news.append(evaluations.end())
    assert news == [[HELD_OUT], []]


def test_only_a_clean_pass_over_the_same_data_mends_a_failure():
    evaluations = Evaluations()
    evaluations.add(HELD_OUT, failed=True)
    evaluations.mark_failing(HELD_OUT)
    evaluations.add(HELD_OUT, failed=False)
    evaluations.add(OTHER, failed=False)
    assert evaluations.end() == [OTHER] and evaluations.is_failing(HELD_OUT)
    evaluations.add(HELD_OUT, failed=False)
    assert evaluations.end() == [HELD_OUT] and not evaluations.is_failing(HELD_OUT)
