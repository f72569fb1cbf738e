"""A Dask cluster as the workers of a folder's job."""

import contextlib
from collections.abc import Iterator
from concurrent.futures import Executor

import livedet

PATIENCE = 15  # seconds to wait for the scheduler, and then for a first worker


@contextlib.contextmanager
def cluster_workers(address: str) -> Iterator[Executor]:
    """The workers need livedet, and the same paths to the files. Dask reruns a lost one's jobs."""
    distributed = livedet.import_extra("distributed", "cluster")
    try:
        client = distributed.Client(address, timeout=PATIENCE, set_as_default=False)
    except OSError as error:
        raise livedet.LivedetError(
            "no Dask scheduler answers there; start one with `dask scheduler`"
        ) from error
    with client:
        try:
            client.wait_for_workers(1, PATIENCE)
        except TimeoutError as error:
            raise livedet.LivedetError(
                "the cluster has no workers; start one with `dask worker`"
            ) from error
        yield client.get_executor(pure=False)
