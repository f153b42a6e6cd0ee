"""Where episodes run: in processes here, or on a Dask cluster. Both are an `Executor`."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import (
    FIRST_COMPLETED,
    BrokenExecutor,
    CancelledError,
    Executor,
    Future,
    wait,
)
from concurrent.futures.process import ProcessPoolExecutor
from contextlib import contextmanager
from itertools import islice

from modesuite_ros.errors import ModesuiteError, extra

CONNECT_S = 10
# Each job carries its policy, so only this many are handed over at a time.
IN_FLIGHT = 1024
RESUME = 'run the command again to resume'


@contextmanager
def local_workers(count: int | None) -> Iterator[Executor]:
    """By default, one for each core."""
    os.environ.update(OMP_NUM_THREADS='1', OPENBLAS_NUM_THREADS='1')
    count = count or len(os.sched_getaffinity(0))
    pool = ProcessPoolExecutor(count, multiprocessing.get_context('spawn'), _follow_parent)
    try:
        yield pool
    except BrokenExecutor as error:
        raise ModesuiteError(f'A worker was killed, perhaps for memory: {RESUME}.') from error
    finally:
        pool.shutdown(cancel_futures=True)


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and never outlive it."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def cluster_workers(address: str) -> Iterator[Executor]:
    with extra('cluster'):
        from distributed import Client, KilledWorker

    try:
        client = Client(address, timeout=CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ModesuiteError(
            f"No Dask scheduler answers at '{address}': give its address as tcp://HOST:PORT."
        ) from error
    with client:
        if not client.nthreads():
            raise ModesuiteError(f'{address} has no workers: start one with dask worker {address}.')
        try:
            yield client.get_executor(pure=False)
        except (KilledWorker, CancelledError, OSError) as error:
            raise ModesuiteError(f'The cluster at {address} dropped a job: {RESUME}.') from error


def as_finished[J, R](executor: Executor, work: Callable[[J], R], jobs: Iterable[J]) -> Iterator[R]:
    waiting = iter(jobs)
    running: set[Future[R]] = set()
    while running := running | {
        executor.submit(work, job) for job in islice(waiting, IN_FLIGHT - len(running))
    }:
        finished, running = wait(running, return_when=FIRST_COMPLETED)
        for future in finished:
            yield future.result()
