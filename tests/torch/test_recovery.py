"""Rollbacks, checkpoints and notebooks in PyTorch and its trainers."""

import copy
import http.server
import json
import re
import sys
import threading
import types
import urllib.request
from pathlib import Path
from unittest import mock

import pytest
import torch
from torch import nn
from torch.nn import functional as F

from tb_nan_plugin.recording.policy import rollback
from tb_nan_plugin.torch import Monitor
from tb_nan_plugin.torch.lightning import NumericsCallback
from tests.torch.test_trainers import (
    Regressor,
    language_trainer,
    lightning_trainer,
    loader,
    sentences,
)
from tests.torch.training import adam, assert_same, batches, net, run_in, state_of, train

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(autouse=True)
def snapshots_cost_nothing(monkeypatch):
    monkeypatch.setattr(rollback, "_PATIENCE", 0)


def test_buffers_moments_and_loss_scale_go_back_and_the_schedule_does_not(tmp_path):
    torch.manual_seed(0)
    model, scaler = net(nn.BatchNorm1d(6)), torch.amp.GradScaler("cpu", 4.0, growth_interval=30)
    optimizer, states = adam(model), []
    with Monitor(tmp_path, model, optimizer, rollback=True) as monitor:
        for step, (x, y) in enumerate(batches(160)):
            rate = optimizer.param_groups[0]["lr"] = 100.0 if step == 120 else 0.01 + step * 1e-6
            optimizer.zero_grad()
            scaler.scale(F.mse_loss(model(x), y)).backward()
            scaler.step(optimizer)
            scaler.update()
            states.append([state_of(model, optimizer), copy.deepcopy(scaler.state_dict())])
            assert optimizer.param_groups[0]["lr"] == rate
    (back,) = monitor.verdict.rollbacks
    assert_same(states[back.step], states[back.to_step - 1])
    assert states[back.step][1] != states[back.step - 1][1]
    assert [spike.harm for spike in run_in(tmp_path).verdict.spikes][:1] == [True]


def test_weights_that_something_else_poisons_come_back(tmp_path):
    model = net()
    optimizer = adam(model)
    with Monitor(tmp_path, model, optimizer, rollback=True):
        train(model, optimizer, batches(50))
        model.head.weight.data[0, 0] = torch.nan
        train(model, optimizer, batches(10))
        torch.save(model.state_dict(), tmp_path / "last.pt")
    verdict = run_in(tmp_path).verdict
    assert [back.step for back in verdict.rollbacks] == [50] and not verdict.stands
    assert all(p.isfinite().all() for p in model.parameters()) and "saved" not in str(verdict)


def test_new_data_with_a_higher_loss_does_not_end_the_run(tmp_path):
    model = net()
    optimizer, data = adam(model), batches(500)
    with Monitor(tmp_path, model, optimizer, rollback=True) as monitor:
        train(model, optimizer, data[:200])
        train(model, optimizer, [(x, y + 30 * torch.randn_like(y)) for x, y in data[200:]])
    assert len(monitor.verdict.rollbacks) <= 1 and not monitor.should_stop


def test_lightning_is_rolled_back(tmp_path):
    class Shaken(Regressor):
        def on_train_batch_end(self, *_):
            if self.global_step == 100:
                self.net.head.weight.data *= 1e3

    trainer, callback = lightning_trainer(tmp_path), NumericsCallback(tmp_path, rollback=True)
    trainer.callbacks[0], model = callback, Shaken()
    trainer.fit(model, loader(batches(70)))
    assert len(callback.verdict.rollbacks) == 1 and model.net.head.weight.abs().max() < 10


@pytest.mark.parametrize(
    "saved",
    [
        lambda model: model,
        lambda model: {"step": 5, "model": {k: v.clone() for k, v in model.state_dict().items()}},
    ],
)
def test_saving_poisoned_weights_is_warned_of_once_and_not_blocked(tmp_path, capsys, saved):
    model, data = net(), batches(bad=(3, 5))
    optimizer = adam(model)
    with Monitor(tmp_path, model, optimizer):
        train(model, optimizer, data[:3])
        torch.save(saved(model), tmp_path / "sound.pt")
        train(model, optimizer, data[3:])
        torch.save({"batch": data[0][0]}, tmp_path / "other.pt")
        assert "SPOILT" not in capsys.readouterr().err
        for _ in range(2):
            torch.save(saved(model), tmp_path / "last.pt")
    said = capsys.readouterr().err
    assert said.count("SPOILT") == 1 and "The last sound step was 2:" in said
    assert (tmp_path / "last.pt").exists()


def test_the_hugging_face_trainer_s_save_is_heard(tmp_path, capsys):
    trainer = language_trainer(tmp_path, sentences(), learning_rate=1e38)
    trainer.args.save_strategy = "epoch"
    trainer.train()
    assert capsys.readouterr().err.count("SPOILT") == 1


def test_a_notebook_s_cell_gets_its_own_warning_and_an_escaped_verdict(
    tmp_path, monkeypatch, capsys
):
    after = []
    events = types.SimpleNamespace(
        register=lambda _, hook: after.append(hook), unregister=lambda _, hook: after.remove(hook)
    )
    shell = types.SimpleNamespace(events=events)
    monkeypatch.setitem(sys.modules, "IPython", types.SimpleNamespace(get_ipython=lambda: shell))
    model = nn.Sequential()
    model.add_module("<script>", nn.Linear(4, 1))
    optimizer = torch.optim.SGD(model.parameters(), 3.0)
    monitor = Monitor(tmp_path, model, optimizer)
    train(model, optimizer, batches(15))
    after[0]()
    assert "[loss_divergence]" in capsys.readouterr().err
    train(model, optimizer, batches(100))
    page = monitor.verdict._repr_html_()
    monitor.close()
    assert "&lt;script&gt;" in page and "<script>" not in page and not after
    assert repr(monitor.verdict) == str(monitor.verdict)


def test_the_manuals_lines_tell_stand_ins_for_wandb_mlflow_and_a_chat(tmp_path):
    posted = []

    class Chat(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            posted.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(204)
            self.end_headers()

    page = (Path(__file__).parents[2] / "docs" / "options.md").read_text()
    wandb, mlflow = mock.MagicMock(), mock.Mock()
    with http.server.HTTPServer(("127.0.0.1", 0), Chat) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        scope = {"wandb": wandb, "mlflow": mlflow, "json": json, "Request": urllib.request.Request}
        scope["urlopen"] = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
        scope["WEBHOOK_URL"] = f"http://127.0.0.1:{server.server_port}/"
        exec(re.search(r"(def tell_wandb.*?)```", page, re.DOTALL)[1], scope)
        for name in ("tell_wandb", "tell_mlflow", "tell_chat"):
            model = net()
            optimizer = adam(model)
            with Monitor(tmp_path / name, model, optimizer, on_event=scope[name]):
                train(model, optimizer, batches(bad=(3, 5)))
        server.shutdown()
    assert "FAILED at step 3" in posted[0]["text"] and "step 3" in str(wandb.run.alert.call_args)
    assert json.loads(json.dumps(mlflow.log_dict.call_args.args[0]))["failure"]["step"] == 3
