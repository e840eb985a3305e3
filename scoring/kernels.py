"""How the inner loops of every package are compiled, and how their machine code is cached on disk.

Numba builds a kernel's callees, its constants and the layout of its named tuples into the machine code, but its own
cache looks only at the kernel's file. Here the machine code is filed under a fingerprint of all that went into it. So
an edit compiles again just the kernels that reach it, wherever it was made.
"""

import dis
import hashlib
import sys
from collections.abc import Callable, Iterator
from functools import cache
from types import CodeType, FunctionType, ModuleType
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import njit, types  # noqa: TID251
from numba.core import cgutils, extending
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.dispatcher import Dispatcher
from numba.core.runtime import rtsys

_LIBRARIES = {
    "llvmlite",
    "numba",
    "numpy",
    *sys.stdlib_module_names,
}  # Numba has its own code for these, and checks its version


def compiler[Function: Callable[..., Any]](**options: Any) -> Callable[[Function], Function]:
    """A decorator that compiles with these options of `numba.njit`. Its kernels release the GIL and are cached."""

    def compile_function(function: Any) -> Any:
        dispatcher = njit(nogil=True, **options)(function)
        dispatcher._cache = _FingerprintedCache(dispatcher, function)
        return dispatcher

    return compile_function


kernel = compiler()
inline_kernel = compiler(inline="always")

# For a kernel that makes no arrays. Numba otherwise counts references to every array of a named tuple
# at every call, which takes twice as long as a look-up in the trie.
lean_kernel = compiler(_nrt=False)

# For a function that emits machine instructions. Numba supplies its first argument, which its own types do not say.
intrinsic: Callable[..., Any] = extending.intrinsic


@intrinsic
def prefetch(_typing: Any, array: Any, index: Any) -> Any:
    """In a kernel, start to fetch `array[index]` into the processor's cache. An index out of bounds does no harm."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        element = builder.gep(context.make_array(array)(context, builder, values[0]).data, [values[1]])
        byte_pointer, integer = cgutils.voidptr_t, cgutils.int32_t
        kind = ir.FunctionType(ir.VoidType(), [byte_pointer, integer, integer, integer])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        to_read, into_every_level, as_data = integer(0), integer(3), integer(1)
        builder.call(function, [builder.bitcast(element, byte_pointer), to_read, into_every_level, as_data])

    return types.void(array, types.int64), generate


class _FingerprintedCache(FunctionCache):
    """Numba's cache, in Numba's folder, with a pair of files for each fingerprint."""

    def __init__(self, dispatcher: Dispatcher, function: FunctionType) -> None:
        super().__init__(function)
        self._dispatcher = dispatcher
        self._stem = f"{function.__module__.rpartition('.')[2]}.{function.__name__}"

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Numba would first import its whole library of implementations, which takes longer than Numba itself.

        Machine code needs none of that, unless it hashes strings, which no kernel may do.
        """
        self._choose_files(sig)
        rtsys.initialize(target_context)  # the allocator
        return self._load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        self._choose_files(sig)
        super().save_overload(sig, data)

    def _choose_files(self, argument_types: Any) -> None:
        """This waits for the first call, by when every callee has been defined."""
        parts = [sys.implementation.cache_tag, *_ingredients((self._dispatcher, argument_types), (), set())]
        fingerprint = hashlib.sha256(repr(parts).encode()).hexdigest()[:20]
        self._cache_file = IndexDataCacheFile(self.cache_path, f"{self._stem}-{fingerprint}", fingerprint)


def _ingredients(value: Any, attributes: tuple[str, ...], visited: set[Any]) -> Iterator[Any]:
    """All that Numba takes from a value, as items whose `repr` is the same in every process.

    `attributes` are the names that the code may look up in the value, should it be a module.
    """
    if isinstance(value, Dispatcher):
        options = sorted(value.targetoptions.items())  # a set prints in another order in each process
        yield [(name, sorted(option) if isinstance(option, set) else option) for name, option in options]
        yield from _ingredients(value.py_func, (), visited)
    elif callable(value) and hasattr(value, "_defn"):  # an intrinsic, which generates its own machine code
        yield from _ingredients(value._defn, (), visited)
    elif isinstance(value, FunctionType) and _is_ours(value.__module__):
        yield from _function_ingredients(value, visited)
    elif isinstance(value, ModuleType) and _is_ours(value.__name__) and (value, attributes) not in visited:
        visited.add((value, attributes))
        yield from _ingredients([vars(value).get(name) for name in attributes], attributes, visited)
    elif isinstance(value, ModuleType):
        yield value.__name__
    elif isinstance(value, types.BaseTuple):
        yield from _ingredients((getattr(value, "instance_class", None), list(cast(Any, value))), (), visited)
    elif isinstance(value, tuple | list):
        yield len(value), getattr(value, "_fields", None)
        for item in value:
            yield from _ingredients(item, attributes, visited)
    elif isinstance(value, np.ndarray):
        yield value.dtype, value.shape, value.tobytes()
    elif isinstance(value, CodeType):
        yield value.co_code, value.co_exceptiontable, value.co_names
        yield from _ingredients(value.co_consts, (), visited)
    elif callable(value) and hasattr(value, "__name__"):  # a library's function, or a class such as a named tuple
        yield getattr(value, "__module__", None), value.__name__, getattr(value, "_fields", None)
        yield getattr(value, "_field_defaults", None)
    else:
        yield value


def _function_ingredients(function: FunctionType, visited: set[Any]) -> Iterator[Any]:
    yield function.__module__, function.__qualname__
    if function in visited:
        return
    visited.add(function)
    code = function.__code__
    names, global_names = _names_in(code)
    undocumented = code.replace(co_consts=tuple(None if c is function.__doc__ else c for c in code.co_consts))
    free_values = [cell.cell_contents for cell in function.__closure__ or ()]
    global_values = [function.__globals__.get(name) for name in global_names]
    yield from _ingredients((undocumented, function.__defaults__, free_values, global_values), names, visited)


@cache
def _names_in(code: CodeType) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Every name that the code and its comprehensions look up, and those of them that are globals."""
    names = code.co_names
    global_names = tuple(step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL")
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            inner_names, inner_globals = _names_in(inner)
            names, global_names = names + inner_names, global_names + inner_globals
    return names, tuple(dict.fromkeys(global_names))


def _is_ours(module: str) -> bool:
    return module.partition(".")[0] not in _LIBRARIES
