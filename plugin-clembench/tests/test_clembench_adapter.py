"""The adapter's own guards, which need neither clemcore nor a checkout."""

import asyncio
import re
import subprocess
import sys
from types import SimpleNamespace
from zipfile import ZipFile

from panelbench import Reply
from panelbench_clembench.upstream.bridge import LeaderboardBridge


def run_python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.strip()


def test_the_message_label_key_is_logged_once_and_never_sent():
    requests, events = [], []

    async def ask(seat, messages):
        requests.append(messages)
        return Reply(" ok ")

    table = SimpleNamespace(ask=ask, log=lambda kind, **data: events.append((kind, data.get("opening"))))
    labelled_message, question = (
        {"role": "user", "content": "Rules", "label": "pseudo"},
        {"role": "user", "content": "Well?"},
    )
    bridge = LeaderboardBridge(table, "clembench-v3/privateshared", None, 0)
    assert [asyncio.run(bridge.ask("answerer", [labelled_message, question], ())).content for _ in range(2)] == [
        " ok "
    ] * 2
    assert requests == [[{"role": "user", "content": "Rules"}, question]] * 2
    assert events == [("played_by_clemcore", None), ("native_provider_messages", [labelled_message])]


def test_nltk_gets_the_pinned_stopwords_instead_of_a_download():
    with ZipFile("pinned.zip", "w") as archive:
        archive.writestr("stopwords/", "")
        archive.writestr("stopwords/english", "only\nthese\n")
    code = """
import nltk
from panelbench_clembench.upstream.corpora import pin_corpora
nltk.download = None
pin_corpora({"stopwords.zip": open("pinned.zip", "rb").read()})
nltk.download("stopwords")
print(nltk.corpus.stopwords.words("english"), len(nltk.data.path))
"""
    assert run_python(code) == "['only', 'these'] 1"


def list_imported_modules(statement):
    return set(run_python(f"import sys, panelbench; {statement}; print(*sys.modules)").split())


def list_games_with_rules(modules):
    return {match[1] for name in modules if (match := re.fullmatch(r"panelbench_clembench\.games\.(\w+)\.rules", name))}


def test_declaring_the_panels_imports_neither_the_adapter_nor_any_rules():
    imported = list_imported_modules("panelbench.Catalog.installed()")
    assert "panelbench_clembench" in imported
    assert "panelbench_clembench.upstream.adapter" not in imported
    assert not list_games_with_rules(imported)


def test_listing_the_panels_imports_no_rules_but_those_of_the_practice_games():
    imported = list_imported_modules("panelbench.list_panels()")
    assert list_games_with_rules(imported) == {"taboo", "referencegame", "privateshared", "textmapworld"}


def test_playing_taboo_does_not_import_nltk():
    assert "nltk" not in list_imported_modules("panelbench.run('practice/clembench/taboo/guesser', policy='reference')")
