"""What `tb-numerics run` says when the script has ended."""

import dataclasses
import os
import shlex
from collections.abc import Iterator, Sequence

from tb_nan_plugin.diagnosis.diagnose import diagnose
from tb_nan_plugin.diagnosis.text.report import printable, report
from tb_nan_plugin.diagnosis.verdict import Verdict
from tb_nan_plugin.format import files
from tb_nan_plugin.format.notes import Start
from tb_nan_plugin.launcher.launch import Orders
from tb_nan_plugin.reading.index import read_all

_NO_STEP = "It ended before any training step, so nothing was recorded."
_NOTHING = """\
Nothing trained that could be found, so nothing was recorded. A PyTorch loop, Lightning, the Hugging
Face Trainer, Stable-Baselines3 and a Keras fit need no edit. For the others, add:
  a TensorFlow loop     with tb_nan_plugin.Monitor("logs/run", model, optimizer) as monitor:
  JAX                   step = tb_nan_plugin.jax.Monitor("logs/run").jit(train_step)
  a model that infers   print(tb_nan_plugin.torch.explain(model, *inputs))"""


def closing_words(orders: Orders, own_folders: Sequence[str], *, may_lack_hooks: bool) -> str:
    """`own_folders` are those of the script's own Monitors.

    With `may_lack_hooks` it has ended well, and may have trained where we could not see.
    """
    ours = os.path.join(orders.logdir, orders.name, "numerics")
    folders = {folder: os.path.dirname(folder) for folder in own_folders} | {ours: orders.logdir}
    verdicts = {folder: list(_verdicts(folder, orders.launch)) for folder in folders}
    reports = [report(verdict) for found in verdicts.values() for verdict in found]
    if not reports:
        return f"\n[numerics] {_NOTHING if may_lack_hooks else _NO_STEP}"
    logdirs = dict.fromkeys(folders[folder] for folder, found in verdicts.items() if found)
    commands = [f"tensorboard --logdir {shlex.quote(_shown(logdir))}" for logdir in logdirs]
    see = printable(f"See it in the Numerics tab: {' or '.join(commands)}")
    return "".join(f"\n[numerics] {text}\n" for text in reports) + f"\n[numerics] {see}"


def _verdicts(folder: str, launch: str) -> Iterator[Verdict]:
    """Other jobs may have left their logs there, or be writing them now."""
    for log in read_all(folder).runs.values() if files.exists(folder) else ():
        own = [
            line for line in log.timelines if any(s.launch == launch for s in line.notes_of(Start))
        ]
        names = {file for line in own for file in line.files}
        if own:
            verdict = diagnose(own, [damage for damage in log.damage if damage.file in names])
            yield dataclasses.replace(verdict.of_latest(), run=_shown(folder))


def _shown(path: str) -> str:
    return os.path.relpath(path) if path.startswith(os.getcwd() + os.sep) else path
