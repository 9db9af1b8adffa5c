from panelbench.terminal import print_notice
from panelbench_core.catalog import Catalog


def load_catalog() -> Catalog:
    """Return the installed plugins, and print a warning for each that failed to load."""
    catalog = Catalog.installed()
    for plugin in catalog.plugins:
        if plugin.error:
            print_notice(f"Warning: the plugin {plugin.name} failed to load: {plugin.error}")
    return catalog
