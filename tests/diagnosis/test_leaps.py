"""What moved first, and which non-finite values are expected."""

from tb_nan_plugin.diagnosis.evidence.leaps import what_moved_first
from tests.diagnosis.steps import INF, LAST, NAN, Run, variable


def moved(run, step=LAST):
    return [(leap.tensor.name, leap.step) for leap in what_moved_first(run.timeline(), step)]


def expected(run):
    return [row.name for row in run.step().rows if row.expected]


def test_nothing_moves_in_a_steady_run():
    assert moved(Run().set(loss=3, x=[5])) == []


def test_leaps_are_ranked_by_step_and_then_by_execution():
    run = Run().set(27, loss=1e4, hidden=[500]).set(slice(28, None), loss=1e6, x=[50])
    assert moved(run) == [("hidden", 27), ("loss", 27), ("x", 28)]
    first = what_moved_first(run.timeline(), LAST)[0]
    assert (first.before, first.after, first.factor) == (1, 500, 500)
    assert str(first) == "the output of hidden went from about 1 to 500 at step 27"


def test_a_leap_that_the_run_recovered_from_counts_only_at_its_own_step():
    run = Run().set(20, x=[1e3], loss=1e4).set(loss=1e5)
    assert moved(run) == [("loss", LAST)]
    assert moved(run, 20) == [("x", 20), ("loss", 20)]


def test_growth_that_soon_leaps_is_dated_from_its_beginning():
    run = Run()
    for step in range(20, LAST + 1):
        run.set(step, loss=2.0 ** (step - 19))
    assert moved(run) == [("loss", 20)]


def test_a_sampled_layer_that_stayed_high_is_dated_from_its_first_high_record():
    run = Run().set(slice(None), head=None).set(0, head=1).set(10, head=1).set(20, head=100)
    assert moved(run.set(head=100, loss=1e4)) == [("head", 20), ("loss", LAST)]


def test_a_tensor_that_leapt_before_the_loss_did_and_stayed_comes_first():
    run = Run().set(slice(25, None), head=100).set(loss=1e4)
    assert moved(run) == [("head", 25), ("loss", LAST)]


def test_a_moving_statistic_and_a_small_bias_are_not_what_moves():
    variance = variable("norm/moving_variance", "weight", traits=("untrained", "statistic"))
    run = Run(variance=variance).set(slice(None), head_weight=1e-4)
    assert moved(run.set(variance=1e6, weights=1e6, head_weight=1e-2)) == []


def test_a_step_that_failed_earlier_is_no_part_of_the_lead_up():
    run = Run().harm("head", at=29).set(29, x=[1e9]).set(28, loss=1e3).set(loss=1e3)
    assert moved(run) == [("loss", 28)]


def test_the_first_step_and_one_never_recorded_have_no_lead_up():
    assert moved(Run(), 0) == moved(Run().set(loss=1e9), 99) == []


def test_a_mask_that_healthy_steps_had_is_expected_and_a_new_kind_is_not():
    run = Run().set(slice(None), hidden=[-INF]).harm("loss")
    assert expected(run) == ["hidden"]
    assert expected(run.set(hidden=[-INF, NAN])) == []


def test_an_earlier_failure_excuses_nothing_but_the_healthy_steps_after_it_do():
    run = Run().harm("hidden", at=10).harm("hidden")
    assert expected(run) == []
    assert expected(run.set(20, hidden=[NAN])) == ["hidden"]


def test_a_harmless_nan_in_an_input_does_not_excuse_one_that_reaches_the_loss():
    def run():
        return Run().set(slice(None), x=[NAN]).harm("x")

    assert expected(run().replayed(carriers=["x", "scale"])) == []
    assert expected(run().replayed("Log", -1, carriers=["scale"])) == ["x"]


def test_without_a_replay_only_a_routine_nan_in_an_input_is_expected():
    assert expected(Run().set(slice(None), x=[NAN]).harm("x")) == ["x"]
    assert expected(Run().set(3, x=[NAN]).harm("x")) == []
