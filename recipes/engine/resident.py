"""Models that each process loads once and then shares between its threads."""

import threading
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any, cast

from recipes.engine.cache import Cache, Entry, default_folder
from recipes.engine.fingerprints import fingerprint, key_of
from recipes.engine.timing import untimed

_KEPT_ON_DISK = 1_000_000_000  # bytes for each builder, and the entry that passes them: so two encoders fit
_lock = threading.RLock()


def resident[Loader: Callable[..., Any]](keep: int) -> Callable[[Loader], Loader]:
    """Remember a loader's last `keep` results, by the content of its arguments."""

    def decorate(load: Loader) -> Loader:
        held: dict[str, Any] = {}

        @wraps(load)
        def loaded(*arguments: Any) -> Any:
            with untimed():
                key = fingerprint(arguments)
                with _lock:
                    if key in held:
                        held[key] = held.pop(key)
                        return held[key]
                    if len(held) == keep:
                        del held[next(iter(held))]
                    value = load(*arguments)
                    if fingerprint(arguments) == key:  # no file changed meanwhile
                        held[key] = value
                    return value

        return cast(Loader, loaded)

    return decorate


def compiled[Loader: Callable[..., Any]](build: Loader) -> Loader:
    """Keep a builder's latest results on disk, from where they are memory-mapped."""

    @wraps(build)
    def stored(*arguments: Any) -> Any:
        cache, stage, key = Cache(default_folder()), f"compiled-{build.__name__}", key_of(build, arguments)
        if entry := cache.get(stage, key):
            return entry.value
        value = build(*arguments)
        if key_of(build, arguments) == key and cache.put(stage, key, Entry(value, 0.0)):
            with suppress(OSError):
                cache.clear(stage, _KEPT_ON_DISK)
        return value

    return cast(Loader, stored)
