"""The frozen official panels, selectors, digests, and pinned sources with their cache."""
