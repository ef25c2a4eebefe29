"""The array library that the trainer hands to the cascade: PyTorch's, with NumPy's kernels where those are quicker."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor, concatenate, exp, log, stack
from torch.autograd import Function
from torch.autograd.function import FunctionCtx

from orbweb.arrays import Array

__all__ = ["concatenate", "exp", "log", "matmul", "maximum", "stack", "tanh"]

Map = Callable[[Array], Array]


def single(values: Array) -> Array:
    """In single precision, without the tiny numbers that slow a processor down."""
    return np.where(np.abs(values) < 1e-20, 0, values).astype(np.float32)


def tensor(values: Array) -> Tensor:
    return torch.from_numpy(single(values))


def along(matrices: list[Array], values: Array) -> Array:
    """Apply one matrix along each factor of the last axis."""
    lead = values.shape[:-1]
    after = 1
    for matrix in matrices[::-1]:
        if after == 1:
            values = values.reshape(-1, matrix.shape[1]) @ matrix.T
        else:
            values = matrix @ values.reshape(-1, matrix.shape[1], after)
        after *= matrix.shape[0]
    return values.reshape(*lead, -1)


class _Linear(Function):
    @staticmethod
    def forward(ctx: FunctionCtx, apply: Map, transpose: Map, values: Tensor) -> Tensor:
        ctx.transpose = transpose
        return torch.from_numpy(apply(values.detach().numpy()))

    @staticmethod
    def backward(ctx: FunctionCtx, slope: Tensor) -> tuple[None, None, Tensor]:
        return None, None, torch.from_numpy(ctx.transpose(slope.numpy()))


class _Product(Function):
    @staticmethod
    def forward(ctx: FunctionCtx, left: Tensor, right: Tensor) -> Tensor:
        ctx.save_for_backward(left, right)
        return torch.from_numpy(left.detach().numpy() @ right.detach().numpy())

    @staticmethod
    def backward(ctx: FunctionCtx, slope: Tensor) -> tuple[Tensor, Tensor]:
        left, right = (saved.detach().numpy() for saved in ctx.saved_tensors)
        return torch.from_numpy(slope.numpy() @ right.T), torch.from_numpy(left.T @ slope.numpy())


class _Tanh(Function):
    @staticmethod
    def forward(ctx: FunctionCtx, values: Tensor) -> Tensor:
        result = torch.from_numpy(np.tanh(values.detach().numpy()))
        ctx.save_for_backward(result)
        return result

    @staticmethod
    def backward(ctx: FunctionCtx, slope: Tensor) -> Tensor:
        return torch.ops.aten.tanh_backward(slope, *ctx.saved_tensors)


linear = _Linear.apply
matmul = _Product.apply
tanh = _Tanh.apply


def mapped(matrices: list[Array], values: Tensor) -> Tensor:
    return linear(partial(along, matrices), partial(along, [matrix.T for matrix in matrices]), values)


def maximum(values: Tensor, least: Tensor | int) -> Tensor:
    if isinstance(least, Tensor):
        return torch.maximum(values, least)
    return torch.nn.functional.threshold(values, least, least)
