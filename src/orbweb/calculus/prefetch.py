"""Asking the processor for memory before a compiled loop needs it."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic

LINE = 64  # bytes that one request brings


@intrinsic
def prefetch(typing: Any, address: Any) -> Any:
    """Start to load the cache line at an address, which need not be valid."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = builder.inttoptr(arguments[0], ir.PointerType())
        reading, keeping, data = (ir.IntType(32)(flag) for flag in (0, 3, 1))
        kind = ir.FunctionType(ir.VoidType(), [pointer.type, reading.type, keeping.type, data.type])
        builder.call(
            get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), [pointer, reading, keeping, data]
        )
        return context.get_dummy_value()

    return types.void(types.intp), generate
