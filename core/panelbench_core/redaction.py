"""Redacts API keys and other secrets from external text, such as a server's response or an exception."""

import os
import re
from base64 import b64encode, urlsafe_b64encode
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property, lru_cache
from io import StringIO
from pathlib import Path
from typing import Any

REDACTED = "[redacted]"
MIN_KEY_CHARACTERS = 8

_SECRET_SUFFIXES = ("_KEY", "_APIKEY", "_TOKEN", "_SECRET", "_PASSWORD")
_CREDENTIAL_FIELD = re.compile(r"(?<!cache_)(key|token|secret|password|authorization|auth|bearer|cookie)s?$", re.I)
_CREDENTIAL_VALUE = re.compile(r"(?:\w+ )?([\w.~+/=:-]+)", re.ASCII)
_registered_secrets: set[str] = set()
_registered_variables: set[str] = set()

_LETTER_OR_DIGIT = "(?:3[0-9]|[46][1-9A-Fa-f]|[57][0-9Aa])"
_ENCODED_LETTER = re.compile(
    rf"%{_LETTER_OR_DIGIT}|\\u00{_LETTER_OR_DIGIT}|&#(?:[4-9][0-9]|1[0-2][0-9]|[xX]{_LETTER_OR_DIGIT});"
)
_PLACEHOLDER_PATTERN = re.compile(r"(?:(?:[A-Z]?[a-z]{1,12}+|[A-Z]{1,12}+)?[0-9]{0,4}+(?:[-_.]|\Z))+")


class Redactor:
    """Replaces secrets: as they are, in base64 or hex, or with any character escaped as in URLs, JSON or HTML."""

    def __init__(self, secrets: Iterable[str]) -> None:
        variants = {variant for secret in secrets if secret for variant in (secret, *_list_encodings(secret))}
        self._variants = sorted(variants, key=len, reverse=True)
        self._alphanumeric_substrings = {max(re.split("[^A-Za-z0-9]", variant), key=len) for variant in variants}

    @property
    def has_secrets(self) -> bool:
        return bool(self._variants)

    def __call__(self, text: str) -> str:
        # This runs on every response, and the full pattern is a hundred times slower than these searches.
        for part in self._alphanumeric_substrings:
            if part in text:
                return self._pattern.sub(REDACTED, text)
        return self._pattern.sub(REDACTED, text) if self._variants and _ENCODED_LETTER.search(text) else text

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        return re.compile("|".join(branch for variant in self._variants for branch in _list_patterns(variant)))


def register_credentials(fields: object, key_variable: str | None = None) -> None:
    """Add to this process's known secrets the value of `key_variable`, and each key in the JSON `fields`."""
    _registered_secrets.update(_iter_credentials(fields, is_credential=False))
    if key_variable:
        _registered_variables.add(key_variable.upper())


def get_known_secrets() -> frozenset[str]:
    """Return the keys that are in the environment or in `.env`, and the registered ones."""
    values = (
        value.strip()
        for name, value in (*os.environ.items(), *_read_env_file())
        if name.upper().endswith(_SECRET_SUFFIXES) or name.upper() in _registered_variables
    )
    return frozenset(value for value in (*values, *_registered_secrets) if len(value) >= MIN_KEY_CHARACTERS)


def redact_secrets(text: str) -> str:
    """Return `text` with every known secret redacted."""
    return _build_redactor(get_known_secrets())(text)


def build_move_redactor() -> Redactor:
    """Return a redactor for text that a game reads. It ignores placeholders, since redacting those alters moves."""
    return _build_redactor(frozenset(filter(is_real_key, get_known_secrets())))


def redact_json(value: Any, redact: Callable[[str], str] = redact_secrets) -> Any:
    """Return a copy of `value` with `redact` applied to each string in it."""
    match value:
        case str():
            return redact(value)
        case Mapping():
            return {redact_json(name, redact): redact_json(member, redact) for name, member in value.items()}
        case list() | tuple():
            return [redact_json(member, redact) for member in value]
    return value


def is_real_key(secret: str) -> bool:
    """Return False for a placeholder, such as `not-needed` or `token-abc123`, that a reply may contain by chance."""
    return " " not in secret and (
        len(secret) >= 24 or (len(secret) >= 12 and not _PLACEHOLDER_PATTERN.fullmatch(secret))
    )


_build_redactor = lru_cache(maxsize=4)(Redactor)


def _iter_credentials(value: object, *, is_credential: bool) -> Iterator[str]:
    match value:
        case Mapping():
            for name, member in value.items():
                yield from _iter_credentials(member, is_credential=bool(_CREDENTIAL_FIELD.search(str(name))))
        case list() | tuple():
            for member in value:
                yield from _iter_credentials(member, is_credential=is_credential)
        case str() if is_credential and (match := _CREDENTIAL_VALUE.fullmatch(value)) and is_real_key(match[1]):
            yield match[1]


def _read_env_file() -> list[tuple[str, str]]:
    """Return the parsable (name, value) pairs in `.env`. A provider that needs the file reports its errors."""
    with suppress(OSError):
        if Path(".env").is_file():
            return _parse_env_text(Path(".env").read_text(encoding="utf-8-sig", errors="replace"))
    return []


@lru_cache(maxsize=1)
def _parse_env_text(text: str) -> list[tuple[str, str]]:
    from dotenv.parser import parse_stream

    return [(binding.key, binding.value) for binding in parse_stream(StringIO(text)) if binding.key and binding.value]


def _list_encodings(secret: str) -> list[str]:
    """Return the hex and base64 encodings of `secret`.

    For base64, return the characters that depend only on `secret`, at each of its three possible byte offsets.
    """
    if len(secret) < MIN_KEY_CHARACTERS:
        return []
    data = secret.encode(errors="replace")
    return [data.hex()] + [
        encode(bytes(offset) + data).decode()[(offset * 8 + 5) // 6 : (offset + len(data)) * 8 // 6]
        for encode in (b64encode, urlsafe_b64encode)
        for offset in range(3)
    ]


def _list_patterns(secret: str) -> list[str]:
    """Return regexes that match `secret`. Each starts with a literal character, which speeds up the search."""
    first, *others = map(_list_character_patterns, secret)
    rest = "".join(f"(?:{'|'.join(patterns)})" for patterns in others)
    if len(secret) < MIN_KEY_CHARACTERS:  # A short secret also occurs inside ordinary words.
        return [rf"(?<![A-Za-z0-9])(?:{'|'.join(first)}){rest}(?![A-Za-z0-9])"]
    return [start + rest for start in first]


def _list_character_patterns(character: str) -> list[str]:
    code = ord(character)
    percent = "".join(f"%(?:|25|2525)(?i:{byte:02x})" for byte in character.encode(errors="replace"))
    escaped = [percent, rf"\\\\{{0,3}}+(?i:u{code:04x})", rf"&#(?i:{code}|x{code:x});"]
    if character.isalnum():
        return [character, *escaped]
    # A query string decodes a plus as a space, and the reverse.
    plain = "[+ ]" if character in "+ " else re.escape(character)
    return [*escaped, "&[a-z]{2,6};", rf"\\{{0,4}}{plain}"]
