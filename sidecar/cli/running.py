"""How a serving process runs: its event loop and its memory."""

import asyncio
import gc
import sys
from collections.abc import Coroutine
from typing import Any, TypeVar

T = TypeVar("T")

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h


def run_async(main: Coroutine[Any, Any, T]) -> T:
    if sys.platform == "win32":
        return asyncio.run(main)
    import uvloop

    return uvloop.run(main)


def settle_memory() -> None:
    """Call it once start-up is over. What that made lives for ever, so the collector need not look at it.

    glibc would hand each prompt's pages back to the kernel, and fault them in again for the next.
    """
    gc.freeze()
    if sys.platform == "linux":
        import ctypes

        if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
            mallopt(M_MMAP_THRESHOLD, 2 << 20)
            mallopt(M_TRIM_THRESHOLD, 4 << 20)
