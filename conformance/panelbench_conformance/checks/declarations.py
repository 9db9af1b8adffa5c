"""Checks a panel's declarations, without playing it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from math import isfinite

from panelbench_conformance.report import ConformanceError
from panelbench_core.catalog import Catalog
from panelbench_core.spec.case import Case, Source
from panelbench_core.spec.panel import Game, Panel
from panelbench_core.spec.scorer import Scorer
from panelbench_registry.selectors import find_refusal_reason

_PANEL_ID = re.compile(r"[\w.-]+(/[\w.-]+)*", re.ASCII)
_SHA256 = re.compile(r"[0-9a-f]{64}")
_LEAK_CHECK_OPTIONS = "secrets", "perfect_information", "leak_check_skip_reason"


async def check_declarations(catalog: Catalog, panel: Panel, cases: Sequence[Case]) -> str:
    problems = [
        *filter(None, [find_refusal_reason(catalog, panel.id)]),
        *_iter_panel_problems(panel),
        *_iter_game_problems(panel.game),
        *_iter_scorer_problems(catalog.scorer(panel)),
        *(problem for source in panel.sources for problem in _iter_source_problems(source)),
        *_iter_duplicate_problems("case id", (case.id for case in cases)),
    ]
    if not all(isinstance(name, str) and name for case in cases for name in (case.id, case.component)):
        problems.append("each case needs an id and a component that are non-empty strings")
    if problems:
        raise ConformanceError("; ".join(problems))
    return f"seats: {len(panel.roster)}, sources: {len(panel.sources)}, case ids: {len(cases)}"


def _iter_panel_problems(panel: Panel) -> Iterator[str]:
    if not _PANEL_ID.fullmatch(panel.id):
        yield "a panel id is made of letters, digits, dots, hyphens and underscores, with slashes between its parts"
    if not any(seat.role in ("learner", "drawn") for seat in panel.roster):
        yield "the roster has no seat for the learner"
    yield from _iter_duplicate_problems("seat", (seat.name for seat in panel.roster))
    if panel.practice and panel.sources:
        yield "a practice panel must need no sources"


def _iter_game_problems(game: Game) -> Iterator[str]:
    for attribute in ("prompt_version", "parser_version", "controls", "reference"):
        if not getattr(game, attribute):
            yield f"the game declares no {attribute}"
    declared_options = [option for option in _LEAK_CHECK_OPTIONS if getattr(game, option)]
    if not declared_options:
        yield "the game declares no secrets, perfect_information or leak_check_skip_reason"
    elif len(declared_options) > 1:
        yield f"the game declares {' and '.join(declared_options)}, which are mutually exclusive"
    if not isinstance(game.leak_check_skip_reason, str | None):
        yield f"leak_check_skip_reason is {game.leak_check_skip_reason!r}, expected a sentence"


def _iter_scorer_problems(scorer: Scorer) -> Iterator[str]:
    for attribute in ("version", "aggregation"):
        if not getattr(scorer, attribute):
            yield f"the scorer declares no {attribute}"
    for name, metric in scorer.metrics.items():
        if not (isfinite(metric.low) and isfinite(metric.high) and metric.low <= metric.high):
            yield f"the metric {name} has no finite range: {metric.low} to {metric.high}"
    if scorer.invalid_moves and scorer.invalid_moves not in scorer.metrics:
        yield f"the scorer does not declare the metric {scorer.invalid_moves}, which counts its invalid moves"


def _iter_source_problems(source: Source) -> Iterator[str]:
    if not _SHA256.fullmatch(source.sha256):
        yield f"the source {source.path} has no SHA-256 in lower-case hex"
    if not (source.licence and source.credit):
        yield f"the source {source.path} lacks a licence or a credit"
    if not (source.url or source.derive):
        yield f"the source {source.path} has neither a url nor a derive function"
    for related_source in (*source.derived_from, *source.beside):
        yield from _iter_source_problems(related_source)


def _iter_duplicate_problems(name_type: str, names: Iterable[str]) -> Iterator[str]:
    for name, count in Counter(names).most_common(1):
        if count > 1:
            yield f"the {name_type} {name} is used {count} times"
