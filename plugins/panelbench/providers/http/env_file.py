"""Reads the `.env` file in the working directory."""

import re
from collections.abc import Sequence
from io import StringIO
from pathlib import Path

from panelbench_core.errors import SetupError

ENV_FILE = Path(".env")
_ADDRESS = re.compile(r"^[^#\n]*https?://", re.MULTILINE)


def load_env_file(variables: Sequence[str], url_variables: Sequence[str] = ()) -> dict[str, str]:
    """Return the file's non-empty values, by their names in upper case.

    A line that is meant to set one of these variables, and does not, is an error: if a gateway's address were
    lost, its key would go to the provider itself.
    """
    if not ENV_FILE.is_file():
        return {}
    from dotenv import dotenv_values
    from dotenv.parser import parse_stream

    try:
        text = ENV_FILE.read_text(encoding="utf-8-sig")
    except UnicodeError:
        raise SetupError(f"{ENV_FILE.resolve()} is not UTF-8 text: save it with the UTF-8 encoding") from None
    except OSError as error:
        raise SetupError(f"{ENV_FILE.resolve()} cannot be read: {error.strerror}") from None
    statements = list(parse_stream(StringIO(text)))
    valid_text = "".join(statement.original.string for statement in statements if not statement.error)
    values = {name.upper(): (value or "").strip() for name, value in dotenv_values(stream=StringIO(valid_text)).items()}
    names = [*url_variables, *variables]
    lacks_address = bool(url_variables) and not any(map(values.get, url_variables)) and any(map(values.get, names))
    for statement in statements:
        source, key = statement.original.string, (statement.key or "").upper()
        is_assignment = statement.value is not None and not statement.error and key.isidentifier()
        for name in names:
            if match := _find_stray_name(name, source, is_assignment):
                raise _create_line_error(name, statement.original.line + source.count("\n", 0, match.end()))
            if key == name and statement.value and not values[name] and name in url_variables:
                raise _create_line_error(name, statement.original.line + source.rstrip().count("\n"))
        if lacks_address and not is_assignment and (match := _ADDRESS.search(source)):
            raise _create_line_error(url_variables[0], statement.original.line + source.count("\n", 0, match.end()))
    return {name: value for name, value in values.items() if value}


def _find_stray_name(name: str, statement: str, is_assignment: bool) -> re.Match[str] | None:
    """Find `name` in an unparsable statement, or concatenated to the preceding value or comment."""
    before, after = (r"\A[^#=]*=[^#]*?", r"\s*=") if is_assignment else (r"^[^#\n]*?(?<!_)", r"\b")
    in_statement = rf"{before}{re.escape(name)}{after}"
    in_comment = rf"#[^\n]*?[a-z0-9.]{re.escape(name)}="
    return re.search(f"{in_statement}|{in_comment}", statement, re.IGNORECASE | re.MULTILINE)


def _create_line_error(name: str, line: int) -> SetupError:
    # The line is not quoted, since it may hold a key.
    return SetupError(
        f"line {line} of {ENV_FILE.resolve()} gives {name} no value that can be read: "
        f"write {name}=VALUE, on a line of its own"
    )
