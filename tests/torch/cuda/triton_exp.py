"""An op that writes its result past PyTorch's dispatcher."""

import torch
import triton
import triton.language as tl


@triton.jit
def _exp(source, result, size, BLOCK: tl.constexpr):
    places = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(result + places, tl.exp(tl.load(source + places, places < size)), places < size)


class Exp(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        result = torch.empty_like(x)
        _exp[(triton.cdiv(x.numel(), 256),)](x, result, x.numel(), BLOCK=256)
        context.save_for_backward(result)
        return result

    @staticmethod
    def backward(context, gradient):
        return gradient * context.saved_tensors[0]
