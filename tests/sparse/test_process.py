"""The solver as a citizen of its process: threads, forks, signals and compilation."""

import multiprocessing
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import selftaught
from selftaught import sparse_encode
from selftaught.base.threads import count_threads, serial_blas, thread_map


def solve(n_jobs=2):
    rng = np.random.default_rng(0)
    return sparse_encode(rng.standard_normal((2500, 20)), rng.standard_normal((50, 20)), alpha=1, n_jobs=n_jobs)


def python(code, **environment):
    return subprocess.run([sys.executable, "-c", code], env=os.environ | environment, capture_output=True, text=True)


def test_threads_change_nothing_and_leave_blas_as_it_was():
    before = threadpool_info()
    with ThreadPoolExecutor(4) as pool:
        for codes in pool.map(solve, [1, 2, 3, -1]):
            np.testing.assert_array_equal(codes, solve(1))
    assert threadpool_info() == before


def test_any_thread_may_limit_blas_and_any_other_restore_it():
    def blas_threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool.get("threading_layer") == "pthreads"}

    if not blas_threads():
        pytest.skip("no OpenBLAS with a shared pool")
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(1) as other_thread:
        other_thread.submit(serial_blas.__enter__).result()
        inside = blas_threads()
        serial_blas.__exit__()
        assert (inside, blas_threads()) == ({1}, {2})


@pytest.mark.skipif(sys.platform != "linux", reason="fork is the default only on Linux")
def test_forked_child():
    expected = solve()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_array_equal(pool.apply_async(solve).get(120), expected)


def test_default_threads_obey_omp_and_never_nest(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert (count_threads(None), count_threads(3)) == (1, 3)
    assert list(thread_map(count_threads, [4, 4], 2)) == [1, 1]


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_abandons_the_blocks_that_remain():
    code = """
import os, signal, numpy as np
from selftaught import sparse_encode
from selftaught.sparse.coding.lasso import Lasso
signal.signal(signal.SIGINT, signal.default_int_handler)
solve, started = Lasso.solve, []
def interrupting(*arguments):
    started.append(1)
    if len(started) == 3:
        os.kill(os.getpid(), signal.SIGINT)
    return solve(*arguments)
Lasso.solve = interrupting
X = np.tile(np.random.randn(1000, 20), (1600, 1))
for n_jobs in 1, 2:
    started.clear()
    try:
        sparse_encode(X, np.random.randn(50, 20), alpha=1, n_jobs=n_jobs)
    except KeyboardInterrupt:
        print(len(started))
"""
    on_one_thread, on_two = map(int, python(code).stdout.split())
    assert 3 <= on_one_thread <= 12 and 3 <= on_two <= 12  # of 196


def test_a_first_call_needs_no_writable_folder_or_avx_and_compiles_one_kernel():
    code = """
from numba.core import caching
caching.CacheImpl._locator_classes = []  # as when no folder can be written
from selftaught import sparse_encode
from selftaught.sparse.coding import bound_search
from selftaught.sparse.coding import lasso_kernel
from selftaught.sparse.coding import pursuit_kernel
print(sparse_encode([[2.0]], [[1.0]], alpha=0.5))
kernels = lasso_kernel.solve_signals, bound_search.meet_bound, lasso_kernel._adopt, pursuit_kernel.pursue_signals
print(*(len(kernel.signatures) for kernel in kernels))
import numpy as np
from selftaught import duality_gap
X, D = np.split(np.random.default_rng(0).standard_normal((130, 30)), [40])
print(duality_gap(X, D, sparse_encode(X, D, alpha=0.5), alpha=0.5).max() < 1e-9)
"""
    result = python(code, NUMBA_CPU_NAME="generic")
    assert result.stdout.split() == ["[[1.5]]", "1", "0", "0", "0", "True"], result.stderr


def test_cached_machine_code_does_not_outlive_a_change_to_the_lanes(tmp_path):
    shutil.copytree(Path(selftaught.__file__).parent, tmp_path / "selftaught", ignore=shutil.ignore_patterns("*.nb?"))
    (tmp_path / "doubling.py").write_text("""
from selftaught.sparse.kernels.jit import kernel
from selftaught.sparse.kernels.lanes import largest, splat
@kernel
def double(x):
    return largest(splat(x) + splat(x))
""")

    def answer_and_cache_hits():
        code = "from doubling import double; print(double(3.0), len(double.stats.cache_hits))"
        return python(code, PYTHONPATH=str(tmp_path), NUMBA_CACHE_DIR=str(tmp_path / "cache")).stdout.split()

    assert [answer_and_cache_hits(), answer_and_cache_hits()] == [["6.0", "0"], ["6.0", "1"]]
    lanes = tmp_path / "selftaught" / "sparse/kernels" / "lanes.py"
    lanes.write_text(lanes.read_text().replace('operator.add, "fadd"', 'operator.add, "fmul" '))
    assert answer_and_cache_hits() == ["9.0", "0"]
