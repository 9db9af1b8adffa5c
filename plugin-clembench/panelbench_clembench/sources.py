"""Pinned files of upstream's repository."""

from collections.abc import Callable

from panelbench import ReadSource, Source

REPOSITORY = "clp-research/clembench"
LATER_COMMIT = "adff278de1cf1cbc30a93f3000347b102cdfc0c5"
"""A commit after `RELEASE_COMMIT`. It is the default for pinned files and for a game's rules."""
RELEASE_COMMIT = "d9ac3fd1dac1240109c03199989dfa100b941aff"
"""The commit that produced the leaderboard. Its data files equal those of `LATER_COMMIT`, but some rules differ."""
NLTK_DATA = "https://raw.githubusercontent.com/nltk/nltk_data/5db857e6f7df11eabb5e5665836db9ec8df07e28"


def _declare_source(path: str, sha256: str, commit: str, *beside: Source) -> Source:
    return Source(
        path=f"clembench/{path}",
        url=f"https://raw.githubusercontent.com/{REPOSITORY}/{commit}/{path}",
        sha256=sha256,
        licence="MIT",
        credit="clp-research",
        beside=beside,
    )


LICENCE = _declare_source("LICENSE", "35291c4047b9dfd5c3840c2c08411ee6cd4626f79d67131e1558576ad374b15d", LATER_COMMIT)


def declare_pinned_file(path: str, sha256: str, commit: str = LATER_COMMIT) -> Source:
    """Return the `Source` of `path` in upstream's repository at `commit`, downloaded along with the licence."""
    return _declare_source(path, sha256, commit, LICENCE)


STOPWORDS = Source(
    path="nltk_data/packages/corpora/stopwords.zip",
    url=f"{NLTK_DATA}/packages/corpora/stopwords.zip",
    sha256="15c94179887425ca1bedc265608cab9f27d650211f709bb929e320990a4b01d1",
    licence="see the README in the archive",
    credit="NLTK Data, from the Snowball project's lists",
)


class Lexicon[T]:
    """Pinned data, such as a word list, that is too large to store in every case.

    A panel loads each of its `Instances.lexicons` when it loads its cases, before any episode starts.
    """

    def __init__(self, source: Source, parse: Callable[[bytes], T]) -> None:
        self.source, self._parse = source, parse
        self._loaded: list[T] = []

    def load(self, read_source: ReadSource) -> None:
        if not self._loaded:
            self._loaded.append(self._parse(read_source(self.source)))

    @property
    def value(self) -> T:
        if not self._loaded:
            raise LookupError(f"{self.source.path} has not been read: load the panel's cases before playing them")
        return self._loaded[0]
