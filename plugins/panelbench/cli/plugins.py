import click

from panelbench.cli.shared.printing import print_columns
from panelbench.terminal import print_notice


@click.command()
def command() -> None:
    """List installed plugins, and why any failed to load."""
    from panelbench.api.listing import list_plugins
    from panelbench_registry.selectors import format_install_advice

    plugins = list_plugins()
    rows = [
        (
            plugin.name,
            plugin.distribution,
            plugin.version,
            len(plugin.panels),
            f"failed: {plugin.error}" if plugin.error else "ok",
        )
        for plugin in plugins
    ]
    print_columns([("plugin", "package", "version", "panels", "status"), *rows])
    if not any(plugin.panels or plugin.error for plugin in plugins):
        print_notice(format_install_advice())
