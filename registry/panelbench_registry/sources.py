"""Reads pinned files from the mirror if one is set, otherwise from the cache, downloading any that are missing."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from tempfile import NamedTemporaryFile

from panelbench_core.errors import SetupError
from panelbench_core.paths import expand_user_path
from panelbench_core.spec.case import Source

DOWNLOAD_TIMEOUT_SECONDS = 30
MAX_DOWNLOAD_ATTEMPTS = 4
INITIAL_BACKOFF_SECONDS = 0.5
SOURCE_ERROR_ADVICE = (
    "Either run `panelbench fetch` with a network connection and PANELBENCH_MIRROR unset, "
    "or set PANELBENCH_MIRROR to a directory that holds the pinned {path}."
)


def get_cache_directory() -> Path:
    from platformdirs import user_cache_path

    return expand_user_path(os.environ.get("PANELBENCH_CACHE") or user_cache_path("panelbench"))


class Sources:
    """Reads each source once, and verifies its hash.

    `announce` is called before each download. With `repair`, a corrupt file in the cache is downloaded again.
    """

    def __init__(self, announce: Callable[[Source], None] | None = None, *, repair: bool = False) -> None:
        mirror = os.environ.get("PANELBENCH_MIRROR")
        self._is_mirrored = bool(mirror)
        self._mirror_directory = expand_user_path(mirror or "")
        self._announce = announce
        self._repair = repair
        self._contents: dict[tuple[str, str], bytes] = {}

    def get_path(self, source: Source) -> Path:
        """Return the path of `source` in the mirror or cache, whether or not the file exists."""
        if Path(source.path).is_absolute() or ".." in Path(source.path).parts:
            raise SetupError(f"the source path {source.path} points outside the cache or mirror directory")
        return (self._mirror_directory if self._is_mirrored else get_cache_directory()) / source.path

    def read(self, source: Source) -> bytes:
        """Return the content of `source`. Raise `SetupError` if it is unavailable or has the wrong hash."""
        key = source.path, source.sha256
        if key not in self._contents:
            try:
                self._contents[key] = self._load(source)
            except OSError as error:
                raise _create_source_error(source, f"cannot be read: {error}") from error
        return self._contents[key]

    def _load(self, source: Source) -> bytes:
        path = self.get_path(source)
        if path.exists():
            content = path.read_bytes()
            if _matches_hash(source, content):
                return content
            if self._is_mirrored or not self._repair:
                raise _create_source_error(source, f"was altered: {path} does not have the SHA-256 {source.sha256}")
        if self._is_mirrored:
            if source.derive and all(self.get_path(input_source).exists() for input_source in source.derived_from):
                return self._derive(source)
            raise _create_source_error(source, f"is missing from the mirror {self._mirror_directory}")
        # The licence comes first, so that the cache never holds the data without it.
        for related_source in source.beside:
            self.read(related_source)
        content = self._derive(source) if source.derive else self._download(source)
        path.parent.mkdir(parents=True, exist_ok=True)
        with NamedTemporaryFile(dir=path.parent, delete=False) as temporary_file:
            temporary_file.write(content)
        Path(temporary_file.name).replace(path)
        return content

    def _derive(self, source: Source) -> bytes:
        assert source.derive is not None
        content = source.derive([self.read(input_source) for input_source in source.derived_from])
        if not _matches_hash(source, content):
            raise _create_source_error(source, f"was derived, but does not have the SHA-256 {source.sha256}")
        return content

    def _download(self, source: Source) -> bytes:
        from http.client import HTTPException

        if source.url is None:
            raise _create_source_error(source, "has no address to download it from")
        if self._announce:
            self._announce(source)
        try:
            content = _download_with_retries(source.url)
        except (OSError, HTTPException) as error:
            raise _create_source_error(source, f"could not be downloaded from {source.url}: {error}") from error
        if not _matches_hash(source, content):
            raise _create_source_error(source, f"from {source.url} does not have the SHA-256 {source.sha256}")
        return content


def _download_with_retries(url: str) -> bytes:
    """Return the body at `url`. Retry every error except a permanent HTTP status such as 404."""
    from urllib.error import HTTPError
    from urllib.request import urlopen

    import tenacity

    def is_transient(error: BaseException) -> bool:
        if isinstance(error, HTTPError):
            return error.code >= 500 or error.code in (408, 429)
        return isinstance(error, Exception)

    @tenacity.retry(
        retry=tenacity.retry_if_exception(is_transient),
        stop=tenacity.stop_after_attempt(MAX_DOWNLOAD_ATTEMPTS),
        wait=tenacity.wait_exponential(INITIAL_BACKOFF_SECONDS),
        reraise=True,
    )
    def attempt_download() -> bytes:
        with urlopen(url, timeout=DOWNLOAD_TIMEOUT_SECONDS) as response:
            return bytes(response.read())

    return attempt_download()


def _matches_hash(source: Source, content: bytes) -> bool:
    return hashlib.sha256(content).hexdigest() == source.sha256


def _create_source_error(source: Source, problem: str) -> SetupError:
    return SetupError(f"the source {source.path} {problem}. {SOURCE_ERROR_ADVICE.format(path=source.path)}")
