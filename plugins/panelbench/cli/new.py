import click


@click.command()
@click.argument("name")
def command(name: str) -> None:
    """Write a small working plugin into panelbench-NAME."""
    from panelbench.api.checks import new
    from panelbench_registry.install import build_install_command

    plugin_directory = new(name)
    click.echo(
        f"Wrote {plugin_directory}. Next:\n"
        f"  {build_install_command('-e', f'./{plugin_directory}')}\n"
        f"  panelbench run practice/{name} --policy reference\n"
        f"  panelbench conformance practice/{name}"
    )
