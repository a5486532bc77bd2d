"""Compilation in unusual environments, and the private numba API that it uses."""

import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import numba
import numpy as np
import pytest

import sklearn_modularity
from sklearn_modularity._utils.jit import register_helper


def run_script(code, cwd=None, **environment):
    process = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)],
        cwd=cwd,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=400,
    )
    assert process.returncode == 0, process.stderr
    return process.stdout.strip()


def test_compile_kernel_without_a_writable_cache_directory(tmp_path):
    package = tmp_path / "sklearn_modularity"
    source = Path(sklearn_modularity.__file__).parent
    shutil.copytree(source, package, ignore=shutil.ignore_patterns("__pycache__"))
    for init_file in package.rglob("__init__.py"):
        (init_file.parent / "__pycache__").touch()  # unlike permissions, this also stops root
    home_directory = str(package / "__pycache__" / "home")
    code = """
    import numba, numpy as np
    from sklearn_modularity import NeighborGraph
    print(NeighborGraph.from_adjacency(np.eye(4)[[1, 0, 3, 2]]).modularity([0, 0, 1, 1]))
    print("sklearn_modularity-" in numba.config.CACHE_DIR)
    """
    output = run_script(
        code, cwd=tmp_path, HOME=home_directory, XDG_CACHE_HOME=home_directory, NUMBA_CACHE_DIR=""
    )
    assert output.split() == ["0.5", "True"]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_child_forked_during_compilation_can_compile():
    code = """
    import os, signal, threading, time
    import numpy as np
    from numba.core.compiler_lock import global_compiler_lock
    from sklearn_modularity import modularity_score

    def hold_compiler_lock():
        with global_compiler_lock:
            is_locked.set()
            time.sleep(0.5)

    is_locked = threading.Event()
    threading.Thread(target=hold_compiler_lock).start()
    is_locked.wait()
    if os.fork() == 0:
        signal.alarm(120)
        rng = np.random.default_rng(0)
        score = modularity_score(rng.normal(size=(600, 2)), rng.integers(3, size=600), clip=False)
        os._exit(int(abs(score) > 0.1))
    print(os.wait()[1])
    """
    assert run_script(code) == "0"


def test_register_helper_disables_reference_counting():
    allocate_array = register_helper(lambda: np.zeros(1))
    with pytest.raises(Exception, match="NRT"):
        numba.njit(lambda: allocate_array())()
