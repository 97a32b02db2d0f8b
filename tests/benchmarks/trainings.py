"""Small real trainings for the benchmark of spikes, healthy and with faults at known steps.

Each takes `watch`, which gives the Monitor for a model and its optimizers.
"""

import copy
import math
import pydoc_data.topics
from dataclasses import dataclass
from functools import cache, partial

import torch
from torch import nn
from torch.nn import functional as F


def steady(step):
    return 1


def supervised(watch, model, optimizer, batch, loss, steps, rate=steady, clip=None, meddle=None):
    """`batch(step)` gives inputs and targets. `meddle(step, model)` runs between steps."""
    peak = optimizer.param_groups[0]["lr"]
    with watch(model, optimizer):
        for step in range(steps):
            x, y = batch(step)
            optimizer.param_groups[0]["lr"] = peak * rate(step)
            optimizer.zero_grad()
            loss(model(x), y).backward()
            if clip:
                nn.utils.clip_grad_norm_(model.parameters(), clip)
            optimizer.step()
            if meddle:
                with torch.no_grad():
                    meddle(step, model)


def mlp(*widths, activation=nn.ReLU):
    pairs = zip(widths, widths[1:], strict=False)
    return nn.Sequential(*[p for a, b in pairs for p in (nn.Linear(a, b), activation())][:-1])


def adam(model, rate):
    return torch.optim.Adam(model.parameters(), rate)


def sgd(model, rate):
    return torch.optim.SGD(model.parameters(), rate, momentum=0.9)


@cache
def text():
    words = " ".join(pydoc_data.topics.topics.values()).split()
    return torch.tensor(list(" ".join(words).encode("ascii", "ignore")))


@cache
def digits():
    from sklearn.datasets import load_digits

    pixels, labels = load_digits(return_X_y=True)
    return torch.tensor(pixels / 16, dtype=torch.float32), torch.tensor(labels)


def some_digits(count):
    rows = torch.randint(len(digits()[0]), (count,))
    return digits()[0][rows], digits()[1][rows]


class Writer(nn.Module):
    """A language model of characters."""

    def __init__(self):
        super().__init__()
        self.token, self.place = nn.Embedding(128, 48), nn.Embedding(24, 48)
        self.qkv, self.head = nn.Linear(48, 144), nn.Linear(48, 128)
        self.mlp = nn.Sequential(nn.LayerNorm(48), *mlp(48, 96, 48, activation=nn.GELU))
        self.first, self.last = nn.LayerNorm(48), nn.LayerNorm(48)

    def forward(self, tokens):
        x = self.token(tokens) + self.place.weight
        x = x + F.scaled_dot_product_attention(
            *self.qkv(self.first(x)).chunk(3, -1), is_causal=True
        )
        return self.head(self.last(x + self.mlp(x)))


def language(watch, steps=500, size=16, spoil=None, in_order=False, **options):
    """`in_order` reads the text from front to back, so that its topic drifts."""

    def batch(step):
        starts = torch.randint(len(text()) - 25, (size, 1))
        if in_order:
            starts = (step * size + torch.arange(size)[:, None]) * 25 % (len(text()) - 25)
        tokens = text()[starts + torch.arange(25)]
        tokens = spoil(step, tokens) if spoil else tokens
        return tokens[:, :-1], tokens[:, 1:].flatten()

    def loss(logits, y):
        return F.cross_entropy(logits.flatten(0, 1), y)

    model = Writer()
    supervised(watch, model, adam(model, 5e-3), batch, loss, steps, clip=1.0, **options)


def vision(watch, steps=800, optimizer=sgd, peak=0.05, size=32, spoil=None, cnn=False, **options):
    def batch(step):
        x, y = some_digits(size(step) if callable(size) else size)
        return spoil(step, x, y) if spoil else (x, y)

    model = mlp(64, 64, 10)
    if cnn:
        stem = (nn.Unflatten(1, (1, 8, 8)), nn.Conv2d(1, 8, 3), nn.BatchNorm2d(8), nn.ReLU())
        model = nn.Sequential(*stem, nn.Flatten(), nn.Linear(288, 10))
    supervised(watch, model, optimizer(model, peak), batch, F.cross_entropy, steps, **options)


def rare_class(watch, share, steps=3000):
    """Nines among the other digits, weighted by their rarity."""
    pixels, labels = digits()
    chances = torch.where(labels == 9, share / (labels == 9).sum(), 1 / (labels != 9).sum())

    def batch(step):
        rows = torch.multinomial(chances, 32, replacement=True)
        return pixels[rows], (labels[rows, None] == 9).float()

    model, loss = mlp(64, 32, 1), nn.BCEWithLogitsLoss(pos_weight=torch.tensor(1 / share))
    supervised(watch, model, adam(model, 1e-3), batch, loss, steps)


def regression(watch, noise=torch.randn, steps=800, optimizer=adam, spoil=None, **options):
    def batch(step):
        x = torch.randn(32, 8)
        y = x[:, :1] * x[:, 1:2] + x[:, 2:3].sin() + 0.1 * noise((32, 1))
        return spoil(step, x, y) if spoil else (x, y)

    model = mlp(8, 32, 1)
    supervised(watch, model, optimizer(model, 0.01), batch, F.mse_loss, steps, **options)


def diffusion(watch, steps=800, size=32, spoil=None, **options):
    def batch(step):
        clean, time = 2 * some_digits(size)[0] - 1, torch.rand(size, 1)
        clean = spoil(step, clean) if spoil else clean
        noise, angle = torch.randn_like(clean), time * math.pi / 2
        return torch.cat([angle.cos() * clean + angle.sin() * noise, time], 1), noise

    model = mlp(65, 128, 64, activation=nn.SiLU)
    supervised(watch, model, adam(model, 2e-3), batch, F.mse_loss, steps, **options)


def gan(watch, steps=3000):
    forger, critic = mlp(8, 64, 64), mlp(64, 64, 1, activation=nn.LeakyReLU)
    optimizers = [torch.optim.Adam(m.parameters(), 2e-3, (0.5, 0.999)) for m in (critic, forger)]
    with watch({"forger": forger, "critic": critic}, optimizers):
        for _ in range(steps):
            real, fake = some_digits(32)[0], forger(torch.randn(32, 8)).sigmoid()
            optimizers[0].zero_grad()
            (F.softplus(-critic(real)) + F.softplus(critic(fake.detach()))).mean().backward()
            optimizers[0].step()
            optimizers[1].zero_grad()
            F.softplus(-critic(fake)).mean().backward()
            optimizers[1].step()


def cart_pole(act):
    """Transitions without end, as (state, action, reward, next state, fell, over)."""
    import gymnasium

    world = gymnasium.make("CartPole-v1", max_episode_steps=100)
    state = torch.tensor(world.reset(seed=int(torch.randint(1000, ())))[0])
    while True:
        action = act(state)
        after, reward, fell, late, _ = world.step(action)
        yield state, action, reward, torch.tensor(after), fell, fell or late
        state = torch.tensor(world.reset()[0] if fell or late else after)


def q_learning(watch, loss, steps=4000):
    """With a replay buffer, and a target network that is replaced every 200 steps."""
    model = mlp(4, 64, 2)
    target, memory = copy.deepcopy(model), []

    def act(state):
        return int(torch.randint(2, ()) if torch.rand(()) < 0.2 else target(state).argmax())

    def batch(step):
        if step % 200 == 0:
            target.load_state_dict(model.state_dict())
        memory.extend(next(world) for _ in range(1 if step else 200))
        drawn = (memory[row] for row in torch.randint(len(memory), (32,)))
        states, actions, rewards, afters, fell, _ = zip(*drawn, strict=True)
        later = target(torch.stack(afters)).detach().amax(1) * ~torch.tensor(fell)
        return torch.stack(states), (torch.tensor(actions), torch.tensor(rewards) + 0.99 * later)

    def of_chosen(values, y):
        return loss(values.gather(1, y[0][:, None])[:, 0], y[1])

    world = cart_pole(act)
    supervised(watch, model, adam(model, 1e-3), batch, of_chosen, steps)


def policy_gradient(watch, steps=600):
    """REINFORCE, with an episode for each step. Its loss has either sign."""
    model = mlp(4, 16, 2, activation=nn.Tanh)
    actor = copy.deepcopy(model)
    world = cart_pole(lambda state: int(torch.multinomial(actor(state).softmax(0), 1)))

    def batch(step):
        actor.load_state_dict(model.state_dict())
        episode = [next(world)]
        while not episode[-1][-1]:
            episode.append(next(world))
        returns = (0.99 ** torch.arange(len(episode))).cumsum(0).flip(0)
        states, actions, *_ = zip(*episode, strict=True)
        return torch.stack(states), (torch.tensor(actions), returns - returns.mean())

    def loss(logits, y):
        return (F.cross_entropy(logits, y[0], reduction="none") * y[1]).sum()

    supervised(watch, model, adam(model, 5e-3), batch, loss, steps)


def restarts(period, height=1.0):
    return lambda step: height * (1 + math.cos(math.pi * (step % period) / period))


def once(at, factor):
    return lambda step: factor if step == at else 1


def runaway(start, growth, most):
    return lambda step: min(growth ** max(step - start, 0), most)


def garbage(steps, rows=slice(None)):
    def spoil(step, tokens):
        if step in steps:
            tokens[rows] = torch.randint_like(tokens[rows], 128)
        return tokens

    return spoil


def one_token(steps):
    return lambda step, tokens: torch.full_like(tokens, ord(" ")) if step in steps else tokens


def wrong_labels(steps):
    return lambda step, x, y: (x, (y + 1) % 10 if step in steps else y)


def unscaled(steps, factor):
    return lambda step, x, y: (x * factor if step in steps else x, y)


def mistyped(at, value):
    return lambda step, x, y: (x, y.index_fill(0, torch.tensor(4), value) if step == at else y)


def shaken(at):
    def meddle(step, model):
        for weight in model.parameters() if step == at else ():
            weight += torch.randn_like(weight) * weight.std()

    return meddle


def swelling(start, growth):
    """A layer grows, and the normalisation behind it hides that from the loss."""
    return lambda step, model: step >= start and model.mlp[-1].weight.mul_(growth)


def student(freedom):
    return lambda shape: torch.distributions.StudentT(freedom).sample(shape)


@dataclass(frozen=True)
class Training:
    kind: str
    run: partial
    seeds: int = 2
    spikes: tuple[int, ...] = ()  # the steps that must be listed
    warning: str | None = None  # the kind that must come
    may_warn: bool = False  # a fault, whose harm depends on the seed


def healthy(kind, function, seeds=2, **options):
    return Training(kind, partial(function, **options), seeds)


def faulty(kind, function, spikes, warning, **options):
    wanted = None if warning == "perhaps" else warning
    return Training(kind, partial(function, **options), 2, spikes, wanted, warning is not None)


LM, VISION, TASK, TAILS = "language models", "vision", "a change of task", "heavy tails"
BAD = (250, 300, 350)
HEALTHY = {
    "lm": healthy(LM, language, steps=2000),
    "lm_restarts": healthy(LM, language, steps=1000, rate=restarts(150)),
    "lm_tiny_batches": healthy(LM, language, steps=2000, size=2),
    "lm_in_order": healthy(LM, language, 1, steps=2000, size=8, in_order=True),
    "lm_warm_up": healthy(LM, language, 1, steps=1000, rate=lambda step: min(step / 300, 1)),
    "mlp_sgd": healthy(VISION, vision, steps=3000),
    "mlp_adam": healthy(VISION, vision, steps=4000, optimizer=adam, peak=3e-3),
    "mlp_tiny_batches": healthy(VISION, vision, steps=3000, optimizer=adam, peak=1e-3, size=4),
    "mlp_restarts": healthy(VISION, vision, steps=2000, rate=restarts(300, 1.5)),
    "mlp_last_example": healthy(VISION, vision, steps=2000, size=lambda s: 32 if s % 57 else 1),
    "cnn": healthy(VISION, vision, steps=2000, cnn=True),
    "diffusion": healthy("diffusion", diffusion, steps=3000),
    "diffusion_tiny_batches": healthy("diffusion", diffusion, steps=3000, size=2),
    "gan": healthy("a GAN", gan),
    "q_huber": healthy("RL", q_learning, loss=F.smooth_l1_loss),
    "q_squared": healthy("RL", q_learning, loss=F.mse_loss),
    "reinforce": healthy("RL", policy_gradient),
    "rare_1_in_100": healthy("rare classes", rare_class, share=0.01),
    "rare_1_in_1000": healthy("rare classes", rare_class, share=0.001),
    "rare_1_in_5000": healthy("rare classes", rare_class, share=0.0002),
    "new_alphabet": healthy(TASK, language, spoil=lambda s, t: t if s < 250 else 127 - t),
    "new_labels_sgd": healthy(
        TASK, vision, steps=1500, spoil=lambda s, x, y: (x, (y + s // 500) % 10)
    ),
    "new_pixels_adam": healthy(
        TASK,
        vision,
        steps=1500,
        optimizer=adam,
        peak=3e-3,
        spoil=lambda s, x, y: (x.roll(s // 500 * 3, 1), y),
    ),
    "student_3": healthy(TAILS, regression, steps=3000, noise=student(3.0)),
    "student_2": healthy(TAILS, regression, steps=3000, noise=student(2.0)),
    "log_normal": healthy(
        TAILS, regression, steps=3000, noise=lambda n: (1.5 * torch.randn(n)).exp()
    ),
}
BATCHES, UPDATES, RUNAWAYS = "bad batches", "bad updates", "runaways"
FAULTY = {
    "lm_one_token": faulty(BATCHES, language, BAD, None, spoil=one_token(BAD)),
    "lm_garbage": faulty(BATCHES, language, BAD, None, spoil=garbage(BAD)),
    "lm_some_garbage": faulty(BATCHES, language, BAD, None, spoil=garbage(BAD, slice(6))),
    "lm_early_garbage": faulty(BATCHES, language, (80, 90), None, spoil=garbage((80, 90))),
    "labels_adam": faulty(
        BATCHES,
        vision,
        BAD,
        "perhaps",
        optimizer=adam,
        peak=3e-3,
        clip=1.0,
        spoil=wrong_labels(BAD),
    ),
    "labels_sgd": faulty(BATCHES, vision, (500,), "perhaps", spoil=wrong_labels((500,))),
    "pixels_255": faulty(BATCHES, vision, (500,), "spike", spoil=unscaled((500,), 255)),
    "target_999": faulty(BATCHES, regression, (500,), "spike", spoil=mistyped(500, 999)),
    "target_30": faulty(BATCHES, regression, (500,), "perhaps", spoil=mistyped(500, 30)),
    "diffusion_unscaled": faulty(
        BATCHES, diffusion, (500,), "perhaps", spoil=lambda s, x: x * (8 if s == 500 else 1)
    ),
    "lm_rate": faulty(UPDATES, language, (301,), "spike", rate=once(300, 60)),
    "lm_shaken": faulty(UPDATES, language, (301,), "spike", meddle=shaken(300)),
    "mlp_rate": faulty(
        UPDATES, vision, (301,), "spike", optimizer=adam, peak=3e-3, rate=once(300, 300)
    ),
    "diffusion_rate": faulty(UPDATES, diffusion, (501,), "spike", rate=once(500, 100)),
    "lm_runaway": faulty(
        RUNAWAYS, language, (), "loss_divergence", steps=300, rate=runaway(150, 1.08, 600)
    ),
    "lm_slow_runaway": faulty(
        RUNAWAYS, language, (), "loss_divergence", steps=1000, rate=runaway(150, 1.01, 1000)
    ),
    "regression_runaway": faulty(
        RUNAWAYS, regression, (), "loss_divergence", rate=runaway(400, 1.03, 3000)
    ),
    "lm_layer": faulty(
        "steady growth", language, (), "gradient_explosion", steps=410, meddle=swelling(250, 1.07)
    ),
    "lm_slow_layer": faulty(
        "steady growth", language, (), "gradient_explosion", steps=1000, meddle=swelling(250, 1.015)
    ),
}
