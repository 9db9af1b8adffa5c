"""Gives one table its own state of the global generators of `random` and `numpy.random`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from random import Random
from threading import RLock, get_ident
from typing import Any

_swap_lock = RLock()
"""Held while a table's state is installed, because several threads may each run a driver."""


class _GlobalGenerator:
    """The generator behind the module-level functions of `random` or `numpy.random`.

    Python policies run in threads, and must not consume a table's random numbers. So while a table's state is
    installed, the module's functions are replaced by proxies that send other threads to a fallback generator.
    """

    def __init__(self, module_name: str) -> None:
        module = import_module(module_name)
        generator = module.shuffle.__self__
        self._namespace = vars(module)
        self._generator_type = type(generator)
        self._getter_name, setter_name = (
            ("getstate", "setstate") if module_name == "random" else ("get_state", "set_state")
        )
        self._get_state, self._set_state = getattr(generator, self._getter_name), getattr(generator, setter_name)
        self._fallback_generator = self._generator_type()
        self._owner_thread: int | None = None
        self._proxies = {
            name: self._create_proxy(name, getattr(generator, name))
            for name in module.__all__
            if hasattr(generator, name)
        }

    def create_state(self, seed: str) -> object:
        """Return the state of a new generator seeded from `seed`."""
        return getattr(self._generator_type(Random(seed).getrandbits(32)), self._getter_name)()

    def install(self, state: object) -> Callable[[], object]:
        """Install `state` for the current thread. Return a function that undoes this and returns the advanced state."""
        _swap_lock.acquire()
        outer_functions = {name: self._namespace[name] for name in self._proxies}
        outer_thread, self._owner_thread = self._owner_thread, get_ident()
        self._namespace.update(self._proxies)
        outer_state = self._get_state()
        self._set_state(state)

        def uninstall() -> object:
            advanced_state = self._get_state()
            self._set_state(outer_state)
            self._namespace.update(outer_functions)
            self._owner_thread = outer_thread
            _swap_lock.release()
            return advanced_state

        return uninstall

    def _create_proxy(self, name: str, global_method: Callable[..., Any]) -> Callable[..., Any]:
        fallback_method = getattr(self._fallback_generator, name)

        def call_method(*args: Any, **kwargs: Any) -> Any:
            method = global_method if self._owner_thread in (None, get_ident()) else fallback_method
            return method(*args, **kwargs)

        return call_method


_get_global_generator = cache(_GlobalGenerator)


class RandomIsolation:
    """One table's states of the global generators, derived from `seed`."""

    def __init__(self, seed: str) -> None:
        self._seed = seed
        self._states: dict[str, object] = {}
        self._uninstallers: dict[str, Callable[[], object]] = {}

    @contextmanager
    def activate(self, *, numpy: bool) -> Iterator[None]:
        """Install the state of `random`, and of `numpy.random` if `numpy` is true, in the block. Blocks may nest."""
        requested_names = ("numpy.random", "random") if numpy else ("random",)
        module_names = [name for name in requested_names if name not in self._uninstallers]
        self._install(module_names)
        try:
            yield
        finally:
            self._uninstall(module_names)

    @contextmanager
    def suspend(self) -> Iterator[None]:
        """Restore the process's own states in the block, during which other episodes and policies run."""
        module_names = list(self._uninstallers)
        self._uninstall(module_names)
        try:
            yield
        finally:
            self._install(module_names)

    def _install(self, module_names: list[str]) -> None:
        for name in module_names:
            generator = _get_global_generator(name)
            if name not in self._states:
                self._states[name] = generator.create_state(f"{self._seed}:{name}")
            self._uninstallers[name] = generator.install(self._states[name])

    def _uninstall(self, module_names: list[str]) -> None:
        for name in module_names:
            self._states[name] = self._uninstallers.pop(name)()
