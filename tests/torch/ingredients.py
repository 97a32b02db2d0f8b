"""Things that a forward pass may do besides computing. Each changes what is trained.

An ingredient takes a folder, and gives a `Part`.
"""

import collections
import contextlib
import contextvars
import dataclasses
import enum
import functools
import heapq
import importlib
import itertools
import logging
import os
import queue
import random
import sqlite3
import sys
import threading
import types
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from tests.torch.training import Apply

COUNT, IMPORTED, GENERATOR = 0, 0, None
PUT_BACK, REFUSED = {}, {}


class Part(NamedTuple):
    layer: Callable  # a module or a function
    state: Callable  # gives its Python state, at the end
    close: Callable = lambda: None


def put_back(make):
    PUT_BACK[make.__name__] = make
    return make


def refused(name):
    """`name` is what the verdict has to call the object."""

    def register(make):
        make.name, REFUSED[make.__name__] = name, make
        return make

    return register


def by(x, number):
    return x * (1 + 1e-4 * (number % 7))


def counting(bump):
    """`bump` counts a call, and returns the count."""
    return Part(lambda x: by(x, bump()), bump)


@put_back
def closure(folder):
    count = 0

    def bump():
        nonlocal count
        return (count := count + 1)

    return counting(bump)


@put_back
def global_variable(folder):
    def bump():
        global COUNT
        return (COUNT := COUNT + 1)

    globals()["COUNT"] = 0
    return counting(bump)


@put_back
def attribute_of_a_module(folder):
    settings = types.ModuleType("settings")
    settings.count = 0

    def bump():
        settings.count += 1
        return settings.count

    return counting(bump)


@put_back
def class_attribute(folder):
    class Counted(nn.Module):
        calls = 0

        def forward(self, x):
            type(self).calls += 1
            return by(x, self.calls)

    return Part(Counted(), lambda: Counted.calls)


@put_back
def function_attribute_and_default(folder):
    def bump(seen=[]):  # noqa: B006
        seen.append(None)
        bump.count = getattr(bump, "count", 0) + 1
        return bump.count + len(seen)

    return counting(bump)


@put_back
def nested_objects(folder):
    @dataclasses.dataclass(slots=True)
    class Warmup:
        step: int = 0

        def __iadd__(self, steps):
            self.step += steps
            return self

    config = types.SimpleNamespace(parts={"warmup": [(Warmup(),)]})

    def bump():
        (warmup,) = config.parts["warmup"][0]
        warmup += 1
        return warmup.step

    return counting(bump)


@put_back
def attribute_by_a_computed_name(folder):
    holder = types.SimpleNamespace(list_0=[], count_0=0, list_1=[])

    def bump():
        getattr(holder, f"list_{0}").append(None)
        vars(holder)["list_" + str(1)].append(None)
        setattr(holder, f"count_{0}", getattr(holder, f"count_{0}") + 1)
        return sum(one if isinstance(one, int) else len(one) for one in vars(holder).values())

    return counting(bump)


@put_back
def containers(folder):
    tally, window = collections.Counter(), collections.deque(maxlen=3)
    seen, heap, groups, raw = set(), [], collections.defaultdict(list), bytearray()

    def bump():
        tally.update("a")
        window.append(count := tally["a"])
        seen.add(count), heapq.heappush(heap, -count), raw.append(count % 9)
        groups[count % 2].append(count)
        return sum(window) + len(seen) + len(heap) + len(raw) + sum(map(len, groups.values()))

    return counting(bump)


@put_back
def bound_method_in_a_partial(folder):
    seen = []
    note = functools.partial(seen.append, None)
    return Part(lambda x: note() or x, lambda: len(seen))


@put_back
def thread_local(folder):
    local = threading.local()
    local.count = 0

    def bump():
        local.count += 1
        return local.count

    return counting(bump)


@put_back
def context_variable(folder):
    count = contextvars.ContextVar("count", default=0)
    return counting(lambda: count.set(count.get() + 1) and count.get())


@put_back
def array_in_place(folder):
    memory = np.zeros(12, "f")
    mean = memory[::2]

    def layer(x):
        mean[:] += 1e-3 * (np.nan_to_num(x.detach().numpy()).mean(0) - mean)
        return x - torch.tensor(mean)

    return Part(layer, memory.tolist)


@put_back
def tensor_in_a_closure(folder):
    total, through_numpy = torch.zeros(()), torch.zeros(1)

    def layer(x):
        total.add_(1)
        through_numpy.numpy()[0] += 1
        return by(x, total + through_numpy)

    return Part(layer, lambda: (total.item(), through_numpy.item()))


@put_back
def own_generators(folder):
    globals()["GENERATOR"] = np.random.default_rng(0)
    others = (random.Random(0).random, np.random.RandomState(0).rand)
    seeded = torch.Generator().manual_seed(0)

    def draw():
        return (
            GENERATOR.random() + sum(f() for f in others) + torch.rand((), generator=seeded).item()
        )

    return counting(draw)


@put_back
def global_generators(folder):
    return counting(lambda: random.random() + np.random.rand() + torch.rand(()).item())


@put_back
def dropout_and_statistics(folder):
    layer = nn.Sequential(nn.BatchNorm1d(6), nn.Dropout(0.05))
    return Part(layer, lambda: layer[0].num_batches_tracked.item())


@put_back
def forward_hooks(folder):
    layer, features, calls = nn.Identity(), [], []
    layer.register_forward_hook(lambda module, args, output: features.append(output))
    layer.register_forward_pre_hook(lambda module, args: calls.append(None))
    return Part(layer, lambda: (len(features), len(calls)))


@put_back
def global_hook(folder):
    layer, calls = nn.Identity(), []
    handle = nn.modules.module.register_module_forward_hook(
        lambda module, *_: calls.append(None) if module is layer else None
    )
    return Part(layer, lambda: len(calls), handle.remove)


@put_back
def gradient_hooks(folder):
    inner, calls = nn.Linear(6, 6), []
    inner.register_full_backward_hook(lambda *_: calls.append("module"))
    inner.weight.register_hook(lambda _: calls.append("weight"))
    inner.bias.register_post_accumulate_grad_hook(lambda _: calls.append("bias"))

    def layer(x):
        x.register_hook(lambda gradient: calls.append("tensor") or by(gradient, len(calls)))
        return x

    return Part(nn.Sequential(Apply(layer), inner), lambda: list(calls))


@put_back
def custom_function(folder):
    class Counted(torch.autograd.Function):
        calls = 0

        @staticmethod
        def forward(context, x):
            return x * 1

        @staticmethod
        def backward(context, gradient):
            Counted.calls += 1
            return by(gradient, Counted.calls)

    return Part(lambda x: Counted.apply(x), lambda: Counted.calls)


@put_back
def chosen_attention_kernel(folder):
    def layer(x):
        with sdpa_kernel(SDPBackend.MATH):
            own = x[:, None, :, None]
            return nn.functional.scaled_dot_product_attention(own, own, own).reshape(x.shape)

    return Part(layer, lambda: None)


@put_back
def operators_by_name(folder):
    add = torch.ops.aten.add.Scalar
    return Part(lambda x: torch.ops.aten.mul(add(x, 0.1), 2), lambda: None)


@put_back
def settings_of_the_process(folder):
    def bump():
        torch.backends.cudnn.benchmark = not torch.backends.cudnn.benchmark
        logger.setLevel(logger.level + 1)
        return logger.level + torch.backends.cudnn.benchmark

    logger, torch.backends.cudnn.benchmark = logging.Logger("settings"), False
    return counting(bump)._replace(close=lambda: setattr(torch.backends.cudnn, "benchmark", False))


@put_back
def member_of_an_enum_and_cached_property(folder):
    class Stage(enum.Enum):
        WARMUP = 1

    class Schedule:
        @functools.cached_property
        def stage(self):
            Stage.WARMUP.calls = 0
            return Stage.WARMUP

    def bump():
        schedule.stage.calls += 1
        return schedule.stage.calls

    schedule = Schedule()
    return counting(bump)


@put_back
def module_by_a_computed_name(folder):
    def bump():
        own = importlib.import_module(__name__)
        own.IMPORTED += 1
        return own.IMPORTED

    globals()["IMPORTED"] = 0
    return counting(bump)


@put_back
def printing_and_logging(folder):
    logger, path = logging.Logger("ingredient"), folder / "training.log"
    logger.addHandler(handler := logging.FileHandler(path))
    return Part(lambda x: logger.warning("called") or x, path.read_text, handler.close)


@refused("schedule")
def iterator(folder):
    schedule = itertools.count()
    return counting(lambda: next(schedule))


@refused("Noisy.noise")
def python_generator(folder):
    class Noisy(nn.Module):
        def __init__(self):
            super().__init__()
            self.noise = (number for number in range(10_000))

        def forward(self, x):
            return by(x, next(self.noise))

    return Part(layer := Noisy(), lambda: next(layer.noise))


@refused("pending")
def queue_behind_a_handler(folder):
    pending = queue.Queue()

    def layer(x):
        with contextlib.suppress(BaseException):
            pending.put(None)
        try:
            return x
        finally:
            pending.put(None)

    return Part(layer, pending.qsize)


@refused("log")
def open_file(folder):
    log = (folder / "open.txt").open("w", buffering=1)
    return Part(lambda x: print("called", file=log) or x, log.tell, log.close)


@refused("open")
def file_by_path(folder):
    path = folder / "appended.txt"

    def layer(x):
        with open(path, "a") as file:
            file.write(".")
        return x

    return Part(layer, path.read_text)


@refused("read_text")
def file_through_pathlib(folder):
    path = folder / "count.txt"
    path.write_text("")
    return Part(lambda x: by(x, path.write_text(path.read_text() + ".")), path.read_text)


@refused("save")
def saved_tensors(folder):
    """What a replay wrote here would be the last word, after the spike or the NaN."""
    (folder := folder / "saved").mkdir()
    names = []

    def layer(x):
        names.append(f"{folder}/{len(names)}")
        torch.save(x.detach(), names[-1] + str(torch.is_grad_enabled() and sys.gettrace() is None))
        return x

    return Part(layer, lambda: len(os.listdir(folder)))


@refused("putenv")
def environment(folder):
    os.environ["INGREDIENT"] = ""

    def bump():
        os.environ["INGREDIENT"] += "."
        return len(os.environ["INGREDIENT"])

    return counting(bump)._replace(close=lambda: os.environ.pop("INGREDIENT"))


@refused("database")
def object_written_in_c(folder):
    database = sqlite3.connect(":memory:")
    database.execute("create table calls (x)")
    part = counting(lambda: database.execute("insert into calls values (1)").lastrowid)
    return part._replace(close=database.close)


@refused("cache of noise")
def cache_that_misses(folder):
    @functools.cache
    def noise(step):
        return random.random()

    steps = []
    return counting(lambda: steps.append(None) or noise(len(steps)))


@refused("spawn")
def spawned_generator(folder):
    seeds = np.random.SeedSequence(0)
    return counting(lambda: np.random.default_rng(seeds.spawn(1)[0]).random())


@refused("record")
def record_of_an_array(folder):
    record = np.zeros(1, [("calls", int)])[0]

    def bump():
        record["calls"] += 1
        return int(record["calls"])

    return counting(bump)


@refused("Finalized")
def object_with_a_finalizer(folder):
    class Finalized:
        def __del__(self):
            calls.append(None)

    calls, holder = [], types.SimpleNamespace()
    return Part(lambda x: setattr(holder, "latest", Finalized()) or x, lambda: len(calls))


@refused("threading")
def started_thread(folder):
    calls = []

    def layer(x):
        (thread := threading.Thread(target=calls.append, args=[None])).start()
        thread.join()
        return x

    return Part(layer, lambda: len(calls))
