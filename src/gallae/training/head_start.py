"""On a fresh install, a second process compiles the slowest kernel while the first one counts.

Numba compiles on one core, and this kernel is a third of a small first training. The command starts
the process before it imports anything but NumPy.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from gallae.runtime.kernels import COMPILED_ELSEWHERE, running
from gallae.runtime.threads import thread_count


@contextmanager
def head_start() -> Iterator[None]:
    if not _is_first_run() or thread_count() < 2:
        yield
        return
    # -P keeps files in the user's folder from being imported in place of a library.
    command, quiet = [sys.executable, "-P", "-m", __name__], subprocess.DEVNULL
    with subprocess.Popen(command, stdin=quiet, stdout=subprocess.PIPE, stderr=quiet) as process:
        try:
            assert process.stdout is not None
            # If the process fails, this wait ends too, and the kernel is compiled here.
            COMPILED_ELSEWHERE["pass_over"] = process.stdout.readline
            yield
        finally:
            process.kill()


def _is_first_run() -> bool:
    """Whether no learner's kernel is in the cache, as far as that shows without Numba."""
    if named := os.getenv("NUMBA_CACHE_DIR"):
        return not any(Path(named).glob("classify_*/*.nbi"))
    package = Path(__file__).parents[1] / "classify"
    return os.access(package, os.W_OK) and not any(package.glob("__pycache__/*.nbi"))


def _compile() -> None:
    from gallae.classify.network import NetworkSettings, TermBags
    from gallae.classify.one_vs_rest import LinearSettings, OneVsRest
    from gallae.classify.rows import Rows

    rows, members = Rows.from_csr(None, np.arange(2), np.arange(3), 2), np.eye(2, dtype=bool)
    TermBags([rows], [1]).fit(members, True, np.ones(2, bool), np.arange(2), NetworkSettings())
    print(flush=True)
    # A large first training is still compiling its counting by now, and will need these next.
    if sys.platform != "win32":
        os.nice(10)
    with running("compiled"):
        OneVsRest(rows, members, members, False, LinearSettings()).fit(0, "svm")


if __name__ == "__main__":
    _compile()
