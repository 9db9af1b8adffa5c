"""Writes docs/commands.md from the program's own help: python -m tools.command_reference"""

from pathlib import Path

import click

from panelbench.cli import main

REFERENCE_PATH = Path(__file__).parents[1] / "docs" / "commands.md"


def render_reference() -> str:
    root = click.Context(main, info_name="panelbench", terminal_width=110, **main.context_settings)
    commands = {name: main.get_command(root, name) for name in main.list_commands(root)}
    contexts = [root, *(click.Context(command, root, name) for name, command in commands.items() if command)]
    sections = (f"## {context.command_path}\n\n```text\n{context.get_help()}\n```\n" for context in contexts)
    return "\n".join(["# Commands\n\nThis page is generated from the program, by `make generated`.\n", *sections])


if __name__ == "__main__":
    REFERENCE_PATH.write_text(render_reference(), encoding="utf-8")
