"""Deep, narrow models of real architectures: they launch as many kernels as wide ones."""

import torch
import transformers
from torch import nn
from torch.nn import functional as F

from tests.torch.accelerator.device import DEVICE, counting


class Bottleneck(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential()
        for a, b, k in ((32, 8, 1), (8, 8, 3), (8, 32, 1)):
            convolution = nn.Conv2d(a, b, k, padding=k // 2, bias=False)
            self.body.extend([convolution, nn.BatchNorm2d(b), nn.ReLU(True)])

    def forward(self, x):
        return self.body(x) + x


def build(name, *, width=32, length=32, words=512, layers=12):
    """The model, its optimizer, and a function that gives one batch's loss."""
    torch.manual_seed(0)
    if name == "resnet":
        head = [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(32, 10)]
        blocks = [Bottleneck() for _ in range(16)]
        model = nn.Sequential(nn.Conv2d(3, 32, 3, padding=1), *blocks, *head).to(DEVICE)
        images, labels = torch.randn(2, 3, 16, 16).to(DEVICE), torch.randint(10, (2,)).to(DEVICE)

        def loss():
            return F.cross_entropy(model(images), labels)
    else:
        sizes = {"vocab_size": words, "hidden_size": width, "num_hidden_layers": layers}
        sizes |= {"num_attention_heads": 2, "use_cache": False}
        if name == "gpt2":
            config = transformers.GPT2Config(n_positions=length, attn_pdrop=0, **sizes)
        else:
            config = transformers.LlamaConfig(intermediate_size=3 * width, **sizes)
        model = transformers.AutoModelForCausalLM.from_config(config).to(DEVICE).train()
        tokens = torch.randint(words, (2, length)).to(DEVICE)

        def loss():
            return model(input_ids=tokens, labels=tokens).loss

    return model, torch.optim.AdamW(model.parameters(), 1e-4, fused=True), loss


def cost(model, optimizer, loss, steps, scaler=None):
    with counting() as counted:
        for _ in range(steps):
            (scaler.scale(loss()) if scaler else loss()).backward()
            if scaler:
                scaler.unscale_(optimizer)
            nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            if scaler:
                scaler.step(optimizer)
                scaler.update()
            else:
                optimizer.step()
            optimizer.zero_grad()
    return counted
