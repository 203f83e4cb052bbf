"""Long jobs, split into parts for worker processes or a Dask cluster, and able to resume.

How a job is split, and the seed of each part, must never depend on the number of workers. Then
one seed gives one result wherever it runs.
"""

import logging
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import cloudpickle
import joblib
from tqdm import tqdm

from ils_experiments.jobs.checkpoints import Checkpoints
from ils_gym import InputError
from ils_gym.checks import check_whole

T = TypeVar("T")
logger = logging.getLogger(__name__)

_CONNECT_SECONDS = 3


@dataclass
class Workers:
    jobs: int = 1
    cluster: Any = None  # a Dask client
    checkpoints: Checkpoints | None = None
    quiet: bool = False

    def progress(self, label: str, **options: Any) -> "tqdm[Any]":
        return tqdm(desc=label, leave=False, delay=1, disable=self.quiet, **options)

    def map(
        self, function: Callable[..., T], parts: Sequence[tuple[Any, ...]], label: str
    ) -> list[T]:
        """`function(*part)` for each part, in order, with a progress bar."""
        store, name = self.checkpoints, getattr(function, "__qualname__", function)
        keys = [store.key(name, part) for part in parts] if store else []
        results: dict[int, T] = store.finished(keys) if store else {}
        calls = [
            partial(_numbered, index, partial(function, *part))
            for index, part in enumerate(parts)
            if index not in results
        ]
        with self.progress(label, total=len(parts), initial=len(results)) as bar:
            for index, result in self._as_finished(calls):
                results[index] = result
                if store:
                    store.save(keys[index], result)
                bar.update()
        return [results[index] for index in range(len(parts))]

    def _as_finished(self, calls: Sequence[Callable[[], Any]]) -> Any:
        if self.cluster is None:
            jobs = self.jobs if len(calls) > 1 else 1
            watch = {"initializer": _end_with, "initargs": (os.getpid(),)}
            run = joblib.Parallel(jobs, return_as="generator_unordered", batch_size=1, **watch)
            return run(joblib.delayed(call)() for call in calls)
        # Not through joblib, which runs everything on this machine if the cluster has only one
        # worker so far. With all parts handed over at once, workers that join later find work.
        import distributed

        as_completed: Any = distributed.as_completed
        # Dask's own pickling would send users' classes by name, which workers cannot import.
        futures = [self.cluster.submit(_unpickled, cloudpickle.dumps(c), pure=False) for c in calls]
        return (future.result() for future in as_completed(futures, loop=self.cluster.loop))


def _end_with(parent: int) -> None:
    """A run that is killed outright cannot stop its workers, so each one watches for that."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _unpickled(call: bytes) -> Any:
    return cloudpickle.loads(call)()


def _numbered(index: int, call: Callable[[], T]) -> tuple[int, T]:
    return index, call()


@contextmanager
def workers(
    jobs: int = 1, scheduler: str | None = None, out: str | os.PathLike[str] | None = None
) -> Iterator[Workers]:
    """Workers for one run. Finished parts are kept in `out` until the block ends without error.

    Afterwards they still work, on this machine, for the parts of a Result that are computed late.
    """
    if jobs != -1:
        check_whole("jobs, unless -1 for every core,", jobs, 1, 1024)
    with ExitStack() as stack:
        cluster = stack.enter_context(_connect(scheduler)) if scheduler else None
        checkpoints = Checkpoints(out) if out is not None else None
        pool = Workers(jobs, cluster, checkpoints)
        try:
            yield pool
        except Exception as error:
            if not type(error).__module__.startswith("distributed."):
                raise
            raise ConnectionError(f"The cluster at {scheduler} failed: {error}") from error
        finally:
            pool.cluster = pool.checkpoints = None
        if checkpoints:
            checkpoints.clear()


def _connect(scheduler: str) -> Any:
    try:
        import distributed
    except ImportError:
        raise InputError('--scheduler needs Dask. Install ils-gym with its "dask" extra.') from None
    client_type: Any = distributed.Client
    try:
        client = client_type(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot reach a Dask scheduler at {scheduler}: {error}. Check that it is running, "
            "and that its address has the form tcp://HOST:PORT."
        ) from error
    if not client.nthreads():
        logger.info("Waiting for a worker to join %s ...", scheduler)
        client.wait_for_workers(1)
    return client
