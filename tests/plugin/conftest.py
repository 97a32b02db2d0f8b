import numpy as np
import pytest

from tb_nan_plugin.format import stats
from tb_nan_plugin.format.notes import End, Start, Unrecorded
from tb_nan_plugin.format.schema import Tensor
from tests import browser, logs
from tests.plugin import stories


@pytest.fixture(scope="session")
def logdir(tmp_path_factory):
    logdir = tmp_path_factory.mktemp("logs")
    stories.failing(logdir / "digits")
    stories.healthy(logdir / "digits_fixed")
    stories.loss_scaled(logdir / "scaled")
    logs.write_blocks(logdir / "drifting", stories.TENSORS, stories.collapse()[..., :700])
    values = stories.training()
    stories.spoil(values, [stories.LOSS, stories.WEIGHT], slice(80, None))
    logs.write_blocks(logdir / "poisoned_early", stories.TENSORS, values)
    stories.failing(logdir / "restarted")
    logs.write_blocks(logdir / "restarted", stories.TENSORS, stories.training(400), first=600)
    logs.write_scalars(logdir / "plain", {"loss": [3, 2, np.nan], "tokens": [10, 20, 30]})
    logs.write_scalars(logdir / stories.MARKUP, {stories.FORMULA: [1, 2], stories.MARKUP: [1, 2]})
    logs.append(logs.new_file(logdir / "unreadable"), b"not a record" * 10)

    curve = np.ones(200_000)
    curve[50_000], curve[100_000:], curve[150_000] = 1000, np.nan, 30
    logs.write_blocks(logdir / "long", [Tensor("loss", "loss")], stats.of_scalars(curve[None]))

    tensors = [Tensor(f"layer{n}", "weight", "variable", order=n) for n in range(5000)]
    values = logs.steady(tensors, 20)
    stories.spoil(values, [4321], 15)
    logs.write_blocks(logdir / "many_tensors", tensors, values)

    tensors = [Tensor("loss", "loss", replica=replica) for replica in (0, 1)]
    values = stats.of_scalars(np.array([[1, 1, 1], [1, 1, np.inf]]))
    logs.write_blocks(logdir / "replicas", tensors, values)

    tensors = [Tensor("encoder/block_11/attention/output/kernel", "weight", "variable")]
    values = logs.steady(tensors, 2) * 1.2345e7
    values[stats.NON_FINITE, 0, 1] = 1_234_567
    logs.write_blocks(logdir / "wordy", tensors, values)

    stories.attempt(logdir / "mended", 100, failure=63)
    stories.attempt(logdir / "mended", 200, threshold=2)
    stories.bad_validation(logdir / "validated")
    stories.skipping(logdir / "skipping")
    stories.leaping(logdir / "leaping")
    stories.heads(logdir / "heads_ab", head_a=10, head_b=20)
    stories.heads(logdir / "heads_ab_again", head_a=30, head_b=40)
    stories.heads(logdir / "heads_a", head_a=50)
    stories.gan(logdir / "gan")
    stories.now_and_then(logdir / "now_and_then")
    stories.neighbours(logdir / "neighbours")
    stories.spiking(logdir / "spiking")
    stories.deep(logdir / "llama")
    stories.partly_clipped(logdir / "part", named=True)
    stories.partly_clipped(logdir / "part_unnamed", named=False)
    stories.blowing_up(logdir / "sequential")
    notes = [Start(0, closes=True), End(19, "error", "OSError")]
    logs.write_blocks(logdir / "crashed", stories.TENSORS, stories.training(20), notes=notes)
    logs.write_scalars(logdir / "keras" / "train", {"epoch_loss": [np.nan] * 3})

    curve = np.ones(50_000)
    curve[12_345], curve[30_001], curve[40_007] = 5, 5000, np.nan
    logs.write_blocks(logdir / "spiky", [Tensor("loss", "loss")], stats.of_scalars(curve[None]))

    name = "model/transformer_encoder/block_{}/multi_head_self_attention/output_projection/kernel"
    tensors = [Tensor(name.format(n), "activation", dtype="float16", order=n) for n in range(3)]
    logs.write_blocks(logdir / "half", tensors, logs.steady(tensors, 20))

    return logdir


@pytest.fixture(scope="session")
def server(logdir):
    """One TensorBoard for all the tests that only look."""
    with browser.serve_loaded(logdir) as running:
        yield running


@pytest.fixture(scope="session")
def sweep(tmp_path_factory):
    """Six trainings in twelve runs."""
    logdir = tmp_path_factory.mktemp("sweep")
    stories.keras_fit(logdir / "lr=0.001")
    stories.keras_fit(logdir / "lr=0.1", failure=63)
    stories.keras_fit(logdir / "lr=0.01")
    stories.attempt(logdir / "lr=0.05", 100, failure=20)
    stories.attempt(logdir / "lr=0.05", 100)
    stories.attempt(logdir / "lr=2e-4", 100, notes=[Unrecorded(40, 49, "the disk was full")])
    logs.append(logs.new_file(logdir / "lr=10"), logs.scalar_record("loss", 0, 1.0))
    with browser.serve_loaded(logdir) as running:
        yield running


@pytest.fixture
def tab(new_tab, server):
    return new_tab(server)
