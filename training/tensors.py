"""The array library that the trainer hands to the cascade: PyTorch's, with NumPy's kernels where those are quicker."""

import numpy as np
import torch
from torch import Tensor, concatenate, exp, log, stack
from torch.autograd import Function
from torch.autograd.function import FunctionCtx

from orbweb.arrays import Array

__all__ = ["along", "concatenate", "exp", "log", "mapped", "matmul", "maximum", "single", "stack", "tanh", "tensor"]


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


class _Mapped(Function):
    @staticmethod
    def forward(ctx: FunctionCtx, matrices: list[Array], values: Tensor) -> Tensor:
        ctx.matrices = matrices
        return torch.from_numpy(along(matrices, values.detach().numpy()))

    @staticmethod
    def backward(ctx: FunctionCtx, slope: Tensor) -> tuple[None, Tensor]:
        return None, torch.from_numpy(along([matrix.T for matrix in ctx.matrices], slope.numpy()))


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


mapped = _Mapped.apply
matmul = _Product.apply
tanh = _Tanh.apply


def maximum(values: Tensor, least: Tensor | int) -> Tensor:
    if isinstance(least, Tensor):
        return torch.maximum(values, least)
    return torch.nn.functional.threshold(values, least, least)
