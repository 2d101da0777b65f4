"""Compiles the search for a module of built-in rules. The machine code is cached on disk."""

import functools
import inspect
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar

import numba
import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba.core import types
from numba.core.cgutils import get_or_insert_function
from numba.core.registry import cpu_target
from numba.extending import intrinsic, overload, register_jitable

from harness.adequacy import search, words

F = TypeVar("F", bound=Callable[..., Any])
_numba: Any = numba
_intrinsic: Any = intrinsic
_overload: Any = overload
_declare: Any = get_or_insert_function
_jitable: Any = register_jitable
_INLINED = {"forceinline": True, "error_model": "numpy", "_nrt": False}


def _trailing_zeros(builder: Any, word: Any) -> Any:
    return builder.cttz(word, ir.IntType(1)(0))


def _deposited(builder: Any, word: Any, n: Any) -> Any:
    pdep = _declare(builder.module, ir.FunctionType(word.type, [word.type] * 2), "llvm.x86.bmi.pdep.64")
    return _trailing_zeros(builder, builder.call(pdep, [builder.shl(word.type(1), n), word]))


def _advanced(builder: Any, stream: Any) -> Any:
    # In numba's own arithmetic, signed overflow is undefined.
    grown = builder.add(builder.mul(stream, stream.type(words.MULTIPLIER)), stream.type(words.INCREMENT))
    return builder.and_(grown, stream.type(words.STREAM_MASK))


def _give_twin(function: Callable[..., int], emit: Callable[..., Any]) -> None:
    arity = len(inspect.signature(function).parameters)
    typed = types.int64(*[types.int64] * arity), lambda context, builder, _, operands: emit(builder, *operands)
    one, two = _intrinsic(lambda context, a: typed), _intrinsic(lambda context, a, b: typed)
    twin = (lambda a: one(a)) if arity == 1 else (lambda a, b: two(a, b))
    _overload(function, jit_options=_INLINED, strict=False)(lambda *_: twin)


@functools.cache
def _admit(function: Callable[..., Any]) -> None:
    if function is words.popcount:
        _give_twin(function, lambda builder, word: builder.ctpop(word))
    elif function is words.lowest_bit:
        _give_twin(function, _trailing_zeros)
    elif function is words.zeros:
        _overload(function)(lambda size, zero: lambda size, zero: np.zeros(size, type(zero)))
    elif function is words.advance:
        _give_twin(function, _advanced)
    elif function is words.nth_bit and "+bmi2" in _cpu_features():
        _give_twin(function, _deposited)
    else:
        _jitable(**_INLINED)(function)


def _cpu_features() -> str:
    context: Any = cpu_target.target_context
    return str(context.codegen().magic_tuple()[2])


@functools.cache
def compiled(kernel: Callable[[search.Dynamics], F], rules: Any) -> F:
    """`kernel` is `search.searcher` or `search.sampler`."""
    for module in (words, rules):
        for _, member in inspect.getmembers(module, inspect.isfunction):
            _admit(member)
    function = kernel(rules)
    # numba's cache looks at one file only, so the name carries all the others.
    files = (words.__file__, rules.__file__, __file__)
    digest = sha256(b"".join(Path(file).read_bytes() for file in files)).hexdigest()
    function.__qualname__ = f"{function.__name__}_{digest:.16}"
    try:
        made: F = _numba.njit(function, cache=True, error_model="numpy")
    except RuntimeError:  # There is no folder that it may write to.
        made = _numba.njit(function, error_model="numpy")
    return made
