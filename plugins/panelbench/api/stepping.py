"""Opens environments that are played one request at a time."""

import warnings
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from panelbench.stepping.envs import AsyncEnv, Env, SharedState
from panelbench.stepping.loops import CallerLoop, ThreadLoop
from panelbench.stepping.order import GameOrder
from panelbench.stepping.partners import Partners
from panelbench_core.catalog import Catalog
from panelbench_core.errors import SetupError
from panelbench_registry.fleet import load_frozen_panels
from panelbench_registry.selectors import check_availability, select
from panelbench_registry.sources import Sources

if TYPE_CHECKING:
    from panelbench.stepping.gym import GymEnv


def env(*selectors: str, catalog: Catalog | None = None, **options: Any) -> Env:
    """Return an `Env` that steps through episodes, with the caller in the learner's seats.

    Args:
        selectors: The panels or families to play. Official panels cause a warning, since they are test data.
        catalog: The plugins to use. The default is the installed ones.
        options: The partner's options, as for `run`, such as `partner`, `seats` and `base_url`. `partner` defaults to
            "reference". With "self", the caller also receives the partner's requests.

    Raises:
        SetupError: There is no selector, or a selector or an option is invalid.
    """
    return Env(_open_env(selectors, catalog, options, is_blocking=True))


def async_env(*selectors: str, catalog: Catalog | None = None, **options: Any) -> AsyncEnv:
    """Return an `AsyncEnv`, whose methods are coroutines. Arguments and errors are those of `env`."""
    return _open_env(selectors, catalog, options, is_blocking=False)


def gym_env(*selectors: str, catalog: Catalog | None = None, **options: Any) -> GymEnv:
    """Return a Gymnasium environment that wraps `env`, and takes the same arguments.

    Raises `SetupError` as `env` does, and if the extra `gym` is not installed.
    """
    try:
        from panelbench.stepping.gym import GymEnv
    except ModuleNotFoundError as error:
        raise SetupError(f"gym_env needs {error.name}, which comes with panelbench's extra `gym`") from error
    return GymEnv(Env(_open_env(selectors, catalog, options, is_blocking=True)))


def _open_env(
    selectors: Sequence[str], catalog: Catalog | None, options: Mapping[str, Any], *, is_blocking: bool
) -> AsyncEnv:
    if not selectors:
        raise SetupError("name a panel or a family to step, such as train/dealnodeal")
    catalog = catalog or Catalog.installed()
    panels = select(catalog, selectors)
    check_availability(panels)
    partners = Partners(catalog, panels, options, calls_inline=is_blocking)
    if official_id := next((panel.id for panel in panels if panel.id in load_frozen_panels()), None):
        advice = "a model that is trained on it can no longer be scored on it. Train on the train/ families."
        warnings.warn(f"{official_id} is official test data: {advice}", stacklevel=3)
    order, scorers = GameOrder(panels, Sources().read), {panel.id: catalog.scorer(panel) for panel in panels}
    loop = ThreadLoop(partners.policies) if is_blocking else CallerLoop(partners.policies)
    return AsyncEnv(SharedState(order, scorers, partners, loop))
