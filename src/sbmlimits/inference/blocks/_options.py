"""Numba options for kernels that allocate nothing. They cut both run time and compile time."""

from typing import Any

# No reference counting, which would otherwise touch every array of the state at every call.
LEAN: dict[str, Any] = {"_nrt": False, "no_cfunc_wrapper": True}
# For helpers that only other kernels call.
CALLED: dict[str, Any] = LEAN | {"no_cpython_wrapper": True}
INLINED: dict[str, Any] = CALLED | {"forceinline": True}
