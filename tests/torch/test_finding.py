"""`Monitor(log_dir)`, which is given no model."""

import copy

import pytest
import torch
from torch import nn
from torch.nn import functional as F

from tb_nan_plugin.torch import Monitor
from tests.torch.training import adam, batches, names, net, run_in, train


@pytest.mark.parametrize("made_before", [False, True])
def test_it_records_what_a_monitor_with_the_model_does(tmp_path, made_before):
    verdicts = []
    for given in (False, True):
        torch.manual_seed(0)
        model = net() if made_before or given else None
        with Monitor(tmp_path / str(given), model if given else None, on_failure="skip"):
            model = model or net()
            train(model, adam(model), batches(bad=(3, 5)))
        run = run_in(tmp_path / str(given))
        verdicts.append((sorted(run.tensors), run.verdict.failure))
    assert verdicts[0] == verdicts[1]


def test_the_model_is_the_one_that_holds_what_is_called(tmp_path):
    with Monitor(tmp_path):
        model = nn.ModuleDict({"encoder": nn.Linear(4, 3), "decoder": nn.Linear(3, 1)})
        teacher = copy.deepcopy(model.encoder)

        def loss(model, x, y):
            with torch.no_grad():
                target = teacher(x)
            code = model.encoder(x)
            return F.mse_loss(model.decoder(code), y) + F.mse_loss(code, target)

        train(model, adam(model), batches(), loss)
    weights = {name for name in names(run_in(tmp_path), "weight") if name.endswith("weight")}
    assert weights == {"encoder/weight", "decoder/weight"}


def test_a_gan_s_two_models_are_found_and_guarded(tmp_path):
    with Monitor(tmp_path, on_failure="skip"):
        generator, critic = net(outputs=4), nn.Linear(4, 1)
        optimizers = adam(generator), adam(critic)
        for x, _ in batches(bad=(3, 5)):
            fake = generator(torch.randn(8, 4))
            train(critic, optimizers[1], [(x, fake.detach())], lambda d, a, b: (d(b) - d(a)).mean())
            train(critic, optimizers[0], [(fake, None)], lambda d, a, _: -d(a).mean())
    assert (run_in(tmp_path).verdict.last_step, run_in(tmp_path).verdict.failure.step) == (5, 3)
    assert optimizers[1].state[critic.bias]["step"] == 5


def test_bare_parameters_are_found(tmp_path):
    with Monitor(tmp_path, on_failure="skip"):
        weight = torch.zeros(4, 1, requires_grad=True)
        train(lambda x: x @ weight, torch.optim.SGD([weight], 0.1), batches(bad=(3, 5)))
    assert run_in(tmp_path).verdict.failure.step == 3 and weight.isfinite().all()


def test_with_nothing_that_trains_it_says_so_and_writes_nothing(tmp_path):
    with pytest.warns(RuntimeWarning, match="without having seen"), Monitor(tmp_path) as monitor:
        with torch.no_grad():
            net()(torch.ones(4))
        assert not monitor.should_stop
    assert not list(tmp_path.iterdir())
