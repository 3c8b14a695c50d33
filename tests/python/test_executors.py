"""Targets on executors, and safety among threads and forks. All runs on loopback."""

import mmap
import multiprocessing
import os
import pickle
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest

import radonflow as rf
from radonflow._executor import on_executor

slow = pytest.mark.slow
FEW_STEPS = {"n_particles": 50, "method": rf.RadonSobolev(step_size=0.1), "steps": 8}
BANANA = rf.targets.banana(2)


def gamma_target(ballast=None):
    def gamma(x):
        return (2 * np.log(x) - x).sum(1), 2 / x - 1 if ballast is None else 2 / x - ballast[0]

    return rf.Target(gamma, 2, bounds=(0, None), names=["a", "b"])


@pytest.fixture(scope="module")
def pool():
    with ProcessPoolExecutor(3, multiprocessing.get_context("spawn")) as pool:
        yield pool


def test_the_default_sampler_gives_the_same_bits(pool):
    spread = rf.sample(gamma_target(), 32, executor=pool)
    local = rf.sample(gamma_target(), 32, batch=64)
    np.testing.assert_equal(spread.draws, local.draws)
    assert spread.n_gradients == local.n_gradients


@pytest.mark.parametrize(
    "target", [BANANA, rf.targets.uniform_cube(2), gamma_target(np.ones(10**5))]
)
def test_any_target_can_be_sent(pool, target):
    options = FEW_STEPS | {"init": np.random.default_rng(0).uniform(size=(50, 2)), "steps": 1}
    expected = rf.sample(target, **options).points
    with ThreadPoolExecutor(2) as threads:
        for executor in (pool, threads):
            np.testing.assert_equal(
                rf.sample(target, executor=executor, **options).points, expected
            )


def test_a_pickle_keeps_the_arguments_as_they_were():
    mean, variances = np.zeros(2), [1.0, 2.0]
    target = rf.targets.gaussian(mean, cov=variances)
    mean[0] = variances[0] = 5
    np.testing.assert_equal(pickle.loads(pickle.dumps(target))(np.eye(2)), target(np.eye(2)))


def test_errors_reach_the_user(pool):
    with pytest.raises(ZeroDivisionError):
        rf.sample(rf.Target(lambda x: 1 / 0, 1), executor=pool)
    lock = threading.Lock()
    with pytest.raises(TypeError, match="cannot be sent"):
        rf.sample(rf.Target(lambda x: lock, 1), executor=pool)
    with pytest.raises(TypeError, match="executor must be"):
        rf.sample(BANANA, executor=4)


def test_every_worker_gets_a_share_of_a_batch():
    everyone = threading.Barrier(16, timeout=20)

    def meet(x):
        everyone.wait()
        return BANANA(x)

    with ThreadPoolExecutor(16) as threads:
        fit = rf.sample(rf.Target(meet, 2), executor=threads, check_gradient=False, **FEW_STEPS)
    assert fit.n_gradients == 50 * 9


def sample_wide(seed=0):
    return rf.sample(rf.targets.gaussian(np.zeros(20)), 256, seed=seed).points


def test_several_threads_at_once():
    with ThreadPoolExecutor(3) as threads:
        together = list(threads.map(sample_wide, range(3)))
    np.testing.assert_equal(together, [sample_wide(seed) for seed in range(3)])


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_fork_while_threads_are_at_work():
    with ThreadPoolExecutor(1) as thread:
        in_parent = thread.submit(sample_wide)
        with multiprocessing.get_context("fork").Pool(1) as child:
            np.testing.assert_equal(child.apply_async(sample_wide).get(60), in_parent.result())


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has affinity masks")
def test_threads_stay_within_the_affinity():
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(allowed)])
    try:
        assert rf._core.thread_count() == 1
    finally:
        os.sched_setaffinity(0, allowed)


def test_a_size_beyond_memory_is_refused_at_once():
    with pytest.raises((ValueError, MemoryError), match="n_particles"):
        rf.sample(rf.targets.banana(2**20), 2**44)


def local_cluster(workers, threads=1):
    from distributed import LocalCluster

    return LocalCluster(
        n_workers=workers,
        threads_per_worker=threads,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
    )


@slow
def test_dask_uses_every_thread_of_a_worker():
    from distributed import Client

    def own_thread(x):
        time.sleep(0.1)
        return np.zeros(len(x)), np.full_like(x, threading.get_native_id())

    with local_cluster(1, threads=3) as cluster, Client(cluster) as client:
        spread = on_executor(rf.Target(own_thread, 1), client)
        assert len(np.unique(spread.evaluate(np.zeros((7, 1)))[1])) == 3
        options = FEW_STEPS | {"n_particles": 100}  # now the tasks take up every thread
        np.testing.assert_equal(
            rf.sample(BANANA, executor=client, **options).points,
            rf.sample(BANANA, **options).points,
        )


@slow
def test_dask_survives_a_killed_worker():
    from distributed import Client
    from test_stan import rich

    def sleepy(x):
        time.sleep(0.1)
        return BANANA(x)

    with local_cluster(2) as cluster, Client(cluster) as client:
        victim = min(client.run(os.getpid).values())

        def kill_during_the_next_step(run):
            if run.steps == 3:
                threading.Timer(0.05, os.kill, (victim, 9)).start()

        fit = rf.sample(
            rf.Target(sleepy, 2),
            executor=client.get_executor(),
            callback=kill_during_the_next_step,
            **FEW_STEPS,
        )
        assert victim not in client.run(os.getpid).values()
        np.testing.assert_equal(fit.points, rf.sample(BANANA, **FEW_STEPS).points)

        options = FEW_STEPS | {"method": rf.RadonSobolev(step_size=0.001)}
        np.testing.assert_equal(
            rf.sample(rich(), executor=client, **options).draws, rf.sample(rich(), **options).draws
        )


UNDER_MPI = """
import numpy as np
import radonflow as rf
from radonflow._executor import on_executor
from mpi4py.futures import MPIPoolExecutor
from test_executors import gamma_target
from test_stan import rich

if __name__ == "__main__":
    options = {"n_particles": 50, "method": rf.RadonSobolev(step_size=0.001), "steps": 8}
    with MPIPoolExecutor() as pool:
        for target in (gamma_target(), rich()):
            spread = rf.sample(target, executor=pool, **options)
            np.testing.assert_equal(spread.draws, rf.sample(target, **options).draws)
        print("same on", pool.num_workers)
"""


@slow
def test_mpi(tmp_path):
    (tmp_path / "job.py").write_text(UNDER_MPI)
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(sys.path),
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_rmaps_base_oversubscribe": "1",
        "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
        "OMPI_MCA_btl": "self,vader",
        "OMPI_MCA_oob_tcp_if_include": "127.0.0.1/8",
    }
    command = ["mpiexec", "-n", "3", sys.executable, "-m", "mpi4py.futures", tmp_path / "job.py"]
    assert (
        subprocess.check_output(command, env=environment, text=True, timeout=300) == "same on 2\n"
    )


@slow
@pytest.mark.skipif(sys.platform != "linux", reason="it needs Linux's lazy memory")
def test_positions_beyond_two_to_the_31():
    rows, no_reserve = 2**21 + 1, 0x4000
    pages = mmap.mmap(-1, rows * 1024 * 8, mmap.MAP_PRIVATE | no_reserve)  # zeros take no memory
    x = np.frombuffer(pages).reshape(rows, 1024)
    x[-1, -1] = np.nan
    with pytest.raises(ValueError, match=f"NaN in row {rows - 1}, column 1023"):
        rf.mmd(x, x[:1], rf.GaussianKernel(1.0))
