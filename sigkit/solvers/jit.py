"""The options that every numba kernel shares, and its cache on disk."""

import ast
import hashlib
import multiprocessing
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable)

# Sums may be reordered, which lets loops vectorise; infinities and NaN keep their meaning.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": _FAST_MATH, "no_cfunc_wrapper": True}
_PACKAGE = Path(__file__).parents[1]


@cache
def _source_digest(file: Path) -> str:
    """A hash of a module, and of every module of sigkit that it imports at its top."""
    source = file.read_bytes()
    digest = hashlib.sha256(source)
    for statement in ast.parse(source).body:
        if isinstance(statement, ast.ImportFrom) and (parts := str(statement.module).split("."))[0] == "sigkit":
            place = _PACKAGE.joinpath(*parts[1:])
            modules = [place / alias.name for alias in statement.names] if place.is_dir() else [place]
            for module in modules:
                if module.with_suffix(".py").is_file():
                    digest.update(_source_digest(module.with_suffix(".py")).encode())
    return digest.hexdigest()


@cache
def _announce_compiling() -> None:
    """Explain the pause once, and not again from each worker process."""
    if multiprocessing.parent_process() is None:
        print("sigkit: compiling for this machine. Later runs reuse the result.", file=sys.stderr, flush=True)


class _Cache(FunctionCache):
    """numba watches only a kernel's own file, though it compiles in the kernels and constants that this imports."""

    def _index_key(self, signature: Any, codegen: Any) -> tuple:
        return *super()._index_key(signature, codegen), _source_digest(Path(self._py_func.__code__.co_filename))

    def load_overload(self, signature: Any, context: Any) -> Any:
        compiled = super().load_overload(signature, context)
        if compiled is None:
            _announce_compiling()
        return compiled

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # a full disk
            super().save_overload(signature, compiled)


def kernel(function: Function) -> Function:
    """Compile on first use, keep the result on disk if there is room, and release the GIL."""
    dispatcher: Any = numba.njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # no folder can be written
        dispatcher._cache = _Cache(function)
    return cast(Function, dispatcher)


def subroutine(function: Function) -> Function:
    """Compile into the kernels that call it, which is far quicker than as a kernel. It may make no new array."""
    return register_jitable(_nrt=False, **_OPTIONS)(function)
