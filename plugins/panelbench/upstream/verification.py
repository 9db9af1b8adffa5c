"""Selects the verification method from the driver that played a run and the driver that verifies it."""

from collections.abc import Iterator
from contextlib import contextmanager

from panelbench.upstream.catalog import open_upstream_catalog
from panelbench.upstream.crosscheck import find_divergence, replay_game
from panelbench_conformance.verify.games import VerificationMethod
from panelbench_core.catalog import Catalog
from panelbench_core.spec.upstream import Checkouts, PythonPath
from panelbench_core.store.records import Identity
from panelbench_registry.selectors import select


@contextmanager
def open_verification_catalog(
    catalog: Catalog, identity: Identity, checkouts: Checkouts, python: PythonPath
) -> Iterator[tuple[Catalog, VerificationMethod]]:
    is_same_driver = bool(checkouts) == (identity.driver == "upstream")
    panels = select(catalog, [panel.id for panel in identity.panels]) if checkouts else []
    with open_upstream_catalog(catalog, panels, checkouts, python) as verification_catalog:
        yield (
            verification_catalog,
            VerificationMethod() if is_same_driver else VerificationMethod(replay_game, find_divergence),
        )
