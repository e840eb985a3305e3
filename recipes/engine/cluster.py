"""A connection to a Dask scheduler. Its workers must see the same files, at the same paths, as this process."""

from collections.abc import Callable
from concurrent.futures import CancelledError
from typing import Any

lazy from distributed import Client, KilledWorker

from scoring.files import InputError


class Cluster:
    def __init__(self, address: str) -> None:
        try:
            self._client = Client(address, timeout=10, set_as_default=False)
        except ImportError:
            raise InputError("--scheduler needs Dask: install hub4 with its `cluster` extra") from None
        except (OSError, ValueError) as error:
            raise InputError(f"no Dask scheduler answers at {address}: {error}") from None
        self.address = address

    def threads(self) -> int:
        return sum(self._client.nthreads().values())

    def call(self, work: Callable[[], Any]) -> Any:
        """Wait for `work()` to be done by some worker. If that one dies, Dask gives it to another."""
        try:
            return self._client.submit(work, pure=False).result()
        except KilledWorker:
            raise ConnectionError(
                "one task was running on each of several workers that died; give them more memory"
            ) from None
        except (CancelledError, OSError) as error:
            raise ConnectionError(f"lost the Dask scheduler at {self.address}; run again to resume") from error

    def close(self) -> None:
        self._client.close()
