"""What a Monitor must not do to a job: to its memory, its Python, its children and its errors."""

import gc
import os
import time
import weakref

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from jax import lax
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from tb_nan_plugin import summary
from tb_nan_plugin.jax import Monitor
from tb_nan_plugin.recording.jax import initial_state, program, ran, session
from tb_nan_plugin.recording.jax.interpreter import tape
from tb_nan_plugin.recording.jax.measure import table
from tb_nan_plugin.recording.jax.tracing import arguments, hooks
from tests.jax.training import (
    ROW,
    STEP,
    assert_close,
    batches,
    blamed,
    descent,
    recorded,
    run_in,
    train,
    weights,
)
from tests.torch.test_alone import python


def eventually(condition):
    """The limit only ends a test that has failed."""
    for _ in range(1200):
        if condition():
            return True
        time.sleep(0.05)
    return False


def test_no_array_keeps_a_copy_on_the_host(tmp_path):
    """Only an array on several devices has to be copied on a CPU."""
    spread = NamedSharding(Mesh(jax.devices(), ("devices",)), PartitionSpec("devices"))
    optimizer, seen = optax.adam(0.01), []

    def step(state, x, y):
        gradients = jax.grad(lambda w: jnp.mean((x @ w - y) ** 2))(state[0])
        updates, slots = optimizer.update(gradients, state[1])
        return state[0] + updates, slots

    kernel = jax.device_put(jnp.ones((4, 1)), spread)
    state = kernel, optimizer.init(kernel)
    with Monitor(tmp_path / "log", on_failure="skip", capture_dir=tmp_path / "saved") as monitor:
        jitted = monitor.jit(step)
        for batch in batches(np.nan):
            batch = jax.device_put(batch, spread)
            seen += jax.tree.leaves((state, batch))
            state = jitted(state, *batch)
            summary.tensor("kernel", state[0])
    assert blamed(run_in(tmp_path / "log"))[:4] == (STEP, "bad_input", None, [ROW])
    assert [array.shape for array in seen if array._npy_value is not None] == []


@pytest.mark.parametrize("bad", [None, 0.0])
def test_no_array_outlives_its_step(bad, tmp_path):
    """Not even until the next collection of garbage, and after a healthy step with no next call."""
    data = [jax.device_put(batch) for batch in batches(bad, STEP + 1)]
    gc.collect()
    gc.disable()
    try:
        with Monitor(tmp_path, on_failure="skip") as monitor:
            step = monitor.jit(descent(jnp.log))
            state = train(step, weights(), data[:STEP])
            assert not monitor.should_stop
            old, before = weakref.ref(state["kernel"]), large_arrays()
            state, _ = step(state, *data[STEP])
            if bad is not None:
                assert not monitor.should_stop  # It reads the step.
            assert eventually(lambda: old() is None)
            assert not monitor.should_stop and large_arrays() == before
    finally:
        gc.enable()


def large_arrays():
    return sum(array.size > 1 for array in jax.live_arrays())


def test_a_replay_that_makes_its_values_again_finds_the_same_and_keeps_fewer(tmp_path, monkeypatch):
    def chain(x):
        for _ in range(4):
            x = jnp.tanh(x) * 1.5
        return jnp.sqrt(x)

    def replayed(name):
        kept = []

        def gradients(self, *args):
            kept.append(large_arrays())
            return real(self, *args)

        monkeypatch.setattr(tape.Tape, "gradients", gradients)
        before = large_arrays()
        run, _ = recorded(tmp_path / name, weights(), batches(0.0, STEP + 1), descent(chain))
        return blamed(run), kept[0] - before

    real = tape.Tape.gradients
    found, kept = replayed("small")
    monkeypatch.setattr(tape, "LARGE", 1)
    monkeypatch.setattr(tape, "_HUGE", 1)
    found_again, fewer = replayed("large")
    assert found == found_again == (STEP, "infinite_slope", None, [ROW], "sqrt")
    assert fewer <= kept - 8


KILLED = """
import os, signal, time, jax.numpy as jnp, numpy as np
from tb_nan_plugin.jax import Monitor
from tests.jax.training import STEP, batches, descent, run_in, weights

def fails(folder):
    return os.path.exists(folder + "/numerics") and run_in(folder).verdict.status == "failed"

if (child := os.fork()) == 0:
    for name in ("alone", "second"):
        monitor = Monitor(f"{sys.argv[1]}/{name}")
        first, step, state = monitor.jit(descent()), monitor.jit(descent()), weights()
        for good, batch in zip(batches(), batches(np.nan, STEP + 1)):
            if name == "second":
                first(weights(), *good)
            state, _ = step(state, *batch)
    for _ in range(600):
        if fails(sys.argv[1] + "/alone") and fails(sys.argv[1] + "/second"):
            break
        time.sleep(0.05)
    os.kill(os.getpid(), signal.SIGKILL)
print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
"""


def test_a_failing_step_is_on_the_disk_though_no_call_follows_it(tmp_path):
    """Also where another function has had its part in the same step."""
    assert python(("tensorflow", "torch"), KILLED, tmp_path).split() == ["-9"]
    for name in ("alone", "second"):
        assert blamed(run_in(tmp_path / name))[:2] == (STEP, "bad_input")


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_leaves_the_parents_step_alone(tmp_path, monkeypatch):
    def in_child():
        monkeypatch.setattr(ran.Dispatched, "vectors", lambda self: os._exit(3))
        monkeypatch.setattr(program.Program, "_dispatch", lambda *_, **__: os._exit(4))
        monkeypatch.setattr(program.Program, "_unrecorded", lambda *_: (None, None, False))
        step(state, *data[0])
        assert not monitor.should_stop and not summary.tensor("kernel", state["kernel"])
        monitor.close()

    data = batches(np.nan, STEP + 1)
    with Monitor(tmp_path, on_failure="stop") as monitor:
        step = monitor.jit(descent())
        state = train(step, weights(), data)
        if (child := os.fork()) == 0:
            try:
                in_child()
                os._exit(0)
            finally:
                os._exit(1)
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 0
        assert monitor.should_stop
    assert blamed(run_in(tmp_path))[:4] == (STEP, "bad_input", None, [ROW])


def noisy(where, said, traced):
    """A log that calls back from `where`."""

    def say(x):
        traced.append(where)
        jax.debug.callback(lambda: said.append(where))
        return x

    @jax.custom_vjp
    def by_hand(x):
        return x

    by_hand.defvjp(
        lambda x: (say(x) if where == "forward rule" else x, None),
        lambda _, gradient: (say(gradient) if where == "backward rule" else gradient,),
    )

    def in_loop(x):
        return x + lax.while_loop(lambda n: n < 0, lambda n: say(n) + 1, -1)

    return lambda x: jnp.log(in_loop(x) if where == "loop" else by_hand(x))


@pytest.mark.parametrize(
    ("where", "room"), [("loop", 1e9), ("forward rule", 1e9), ("backward rule", 0)]
)
def test_python_and_callbacks_run_as_often_as_without_us(where, room, tmp_path, monkeypatch):
    """With no room for the old state, a step that has no effects would be run twice."""
    monkeypatch.setattr(program, "_memory_limit", lambda: room)
    data, (said, traced, twin_said, twin_traced) = batches(0.0, STEP + 1), ([], [], [], [])
    train(jax.jit(descent(noisy(where, twin_said, twin_traced))), weights(), data)
    step, donate = descent(noisy(where, said, traced)), {"donate_argnums": 0}
    run, _ = recorded(tmp_path, weights(), data, step, donate, detail="sampled")
    jax.effects_barrier()
    assert (said, traced) == (twin_said, twin_traced) and len(said) == len(data)
    assert blamed(run)[::4] == (STEP, "log" if room else None)


def test_a_step_that_takes_a_value_from_python_is_not_run_again(tmp_path):
    def draw(x):
        return x + jax.pure_callback(lambda: drawn.append(0) or np.float32(0), jnp.float32(0))

    drawn, data = [], batches(np.nan)
    run, _ = recorded(tmp_path, weights(), data, descent(draw), on_failure="skip")
    assert len(drawn) == len(data) and blamed(run)[:2] == (STEP, "bad_input")


def test_under_disable_jit_the_python_runs_in_every_step_and_a_warning_says_so(tmp_path):
    seen = []
    step = descent(lambda x: seen.append(0) or x)
    with (
        pytest.warns(RuntimeWarning, match="disable_jit.*not recorded"),
        jax.disable_jit(),
        Monitor(tmp_path) as monitor,
    ):
        train(monitor.jit(step), weights(), batches())
    assert len(seen) == len(batches())


FAULTS = {
    "arguments": (arguments.Form, "__init__"),
    "hook": (hooks._Hooks, "gradient"),
    "first look": (initial_state, "look"),
    "putting off": (session.Session, "put_off"),
    "reading": (table.Table, "read"),
    "counting": (ran.Reruns, "counted"),
}


@pytest.mark.parametrize("place", FAULTS)
def test_a_fault_of_ours_is_reported_and_training_goes_on(place, tmp_path, monkeypatch, lenient):
    monkeypatch.setattr(*FAULTS[place], lambda *_, **__: 1 / 0)
    data = batches(np.nan if place == "counting" else None)
    with (
        pytest.warns(RuntimeWarning, match="a fault in tb_nan_plugin .ZeroDivisionError"),
        Monitor(tmp_path, replay=False) as monitor,
    ):
        last = train(monitor.jit(descent()), weights(), data)
    assert_close(last, train(jax.jit(descent()), weights(), data))
    assert "ZeroDivisionError" in next(tmp_path.rglob("fault_*.txt")).read_text()
