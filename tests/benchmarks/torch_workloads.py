"""The PyTorch trainings that the benchmarks time."""

import itertools

import torch
from torch import nn
from torch.nn import functional as F
from torch.utils.data import DataLoader, TensorDataset

ACTING_CALLS = 32


class Small:
    """An eager loop with Adam and clipping, on one batch that is on the device already."""

    def __init__(self, parts, device):
        self.model, self._x, self._y = (part.to(device) for part in parts)
        # At this rate it never learns its one batch by heart, which would bring denormals.
        self.optimizer = torch.optim.Adam(self.model.parameters(), 1e-6)

    def loss(self):
        return F.cross_entropy(self.model(self._x).flatten(0, -2), self._y.flatten())

    def step(self):
        self.optimizer.zero_grad()
        self.loss().backward()
        nn.utils.clip_grad_norm_(self.model.parameters(), 1.0)
        self.optimizer.step()


class Acting(Small):
    """As in RL, the model picks actions for one observation at a time between its updates."""

    def step(self):
        with torch.no_grad():
            for observation in self._x[:ACTING_CALLS]:
                self.model(observation).argmax().item()
        super().step()


class Large(Small):
    """A model of Hugging Face's in bfloat16, with fused AdamW and a DataLoader's workers."""

    def __init__(self, model, data, rows, device):
        self.model, self._device = model.to(device).train(), device
        self.optimizer = torch.optim.AdamW(model.parameters(), 1e-6, fused=True)
        options = {"num_workers": 2, "pin_memory": True, "multiprocessing_context": "fork"}
        loader = DataLoader(data, rows, shuffle=True, persistent_workers=True, **options)
        self._batches = itertools.chain.from_iterable(itertools.repeat(loader))

    def loss(self):
        x, y = (part.to(self._device, non_blocking=True) for part in next(self._batches))
        if x.dtype is torch.uint8:
            x = (x / 255).contiguous(memory_format=torch.channels_last)
        with torch.autocast(self._device, torch.bfloat16):
            return self.model(x, labels=y).loss


def mlp():
    """A small network whose step is so short that fixed costs dominate."""
    sizes = (784, 256, 256, 256)
    hidden = (layer for size in sizes for layer in (nn.Linear(size, 256), nn.ReLU()))
    return (
        nn.Sequential(*hidden, nn.Linear(256, 10)),
        torch.rand(128, 784),
        torch.randint(10, (128,)),
    )


def cnn():
    """An image classifier with large activations and one very large Linear weight."""
    layers = []
    for given, squeeze, filters, size in [(3, 8, 32, 5), (32, 16, 64, 3), (64, 32, 128, 3)]:
        layers += [nn.Conv2d(given, squeeze, 1), nn.ReLU()]
        layers += [nn.Conv2d(squeeze, filters, size), nn.ReLU(), nn.MaxPool2d(2)]
    layers += [nn.Flatten(), nn.Linear(128 * 26 * 26, 256), nn.ReLU(), nn.Linear(256, 9)]
    return nn.Sequential(*layers), torch.rand(10, 3, 224, 224), torch.randint(9, (10,))


class Block(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.first, self.second = nn.LayerNorm(width), nn.LayerNorm(width)
        self.attention = nn.MultiheadAttention(width, 4, batch_first=True)
        self.up, self.down = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)

    def forward(self, h):
        normed, length = self.first(h), h.size(1)
        future = torch.ones(length, length, dtype=torch.bool, device=h.device).triu(1)
        h = h + self.attention(normed, normed, normed, need_weights=False, attn_mask=future)[0]
        return h + self.down(F.gelu(self.up(self.second(h))))


def transformer(layers=4, width=256, words=2000, shape=(8, 128)):
    """A language model: many mid-sized tensors."""
    blocks = (Block(width) for _ in range(layers))
    model = nn.Sequential(nn.Embedding(words, width), *blocks, nn.Linear(width, words))
    return model, *torch.randint(words, (2, *shape))


def host_bound():
    """Its kernels take no time, so that all of the step is Python, as on a fast GPU."""
    return transformer(layers=12, width=16, words=64, shape=(2, 8))


def policy():
    layers = nn.Linear(8, 64), nn.Tanh(), nn.Linear(64, 64), nn.Tanh(), nn.Linear(64, 4)
    return nn.Sequential(*layers), torch.rand(64, 8), torch.randint(4, (64,))


def language_model(config, rows, device):
    import transformers

    with torch.device(device):
        model = transformers.AutoModelForCausalLM.from_config(config)
    tokens = torch.randint(config.vocab_size, (4096, 1024))
    return Large(model, TensorDataset(tokens, tokens), rows, device)


def gpt2(device):
    """GPT-2 small, on 8 sequences of 1,024 tokens."""
    from transformers import GPT2Config

    return language_model(GPT2Config(use_cache=False), 8, device)


def llama(device):
    """A Llama of 270M parameters, on 4 sequences of 1,024 tokens."""
    from transformers import LlamaConfig

    sizes = {"hidden_size": 1024, "intermediate_size": 2816, "num_hidden_layers": 16}
    return language_model(LlamaConfig(num_attention_heads=16, use_cache=False, **sizes), 4, device)


def resnet50(device):
    """On 128 images of 224 x 224."""
    from transformers import ResNetConfig, ResNetForImageClassification

    model = ResNetForImageClassification(ResNetConfig(num_labels=1000))
    images = torch.randint(256, (1, 3, 224, 224), dtype=torch.uint8).expand(2**15, -1, -1, -1)
    data = TensorDataset(images, torch.randint(1000, (2**15,)))
    return Large(model.to(memory_format=torch.channels_last), data, 128, device)


WORKLOADS = {
    "mlp": lambda device: Small(mlp(), device),
    "cnn": lambda device: Small(cnn(), device),
    "transformer": lambda device: Small(transformer(), device),
    "host_bound": lambda device: Small(host_bound(), device),
    "acting": lambda device: Acting(policy(), device),
    "gpt2": gpt2,
    "llama": llama,
    "resnet50": resnet50,
}
