from collections.abc import Sequence

import click

from panelbench.terminal import escape_controls, format_columns

MAX_PRINTED_FINDINGS = 10


def print_columns(rows: Sequence[Sequence[object]]) -> None:
    click.echo("\n".join(format_columns(rows)))


def print_findings(findings: Sequence[str]) -> None:
    """Print an empty line, then up to `MAX_PRINTED_FINDINGS` findings and the number omitted."""
    if findings:
        omitted_count = len(findings) - MAX_PRINTED_FINDINGS
        footer = [f"... and {omitted_count:,} more, which --json lists."] if omitted_count > 0 else []
        click.echo("\n".join(["", *map(escape_controls, findings[:MAX_PRINTED_FINDINGS]), *footer]))
