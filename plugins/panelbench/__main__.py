"""Starts the command line."""

import sys


def main() -> None:
    try:
        from panelbench import cli

        cli.main(prog_name="panelbench")
    except KeyboardInterrupt:  # During imports, before the CLI's own handler is active.
        sys.exit(130)


if __name__ == "__main__":
    main()
