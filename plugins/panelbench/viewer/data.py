"""Writes the site's data files. They are scripts, since a `file://` page cannot fetch JSON."""

import json
from hashlib import sha256
from pathlib import Path

from panelbench.viewer.packing import pack_text
from panelbench_core.json_encoding import dumps


class DataDirectory:
    """Names each file by its content hash, so that a browser's cache cannot mix two builds of a site."""

    def __init__(self, directory: Path) -> None:
        directory.mkdir()
        self._directory = directory

    def add(self, value: object) -> str:
        """Write `value` as compressed JSON, and return the file name."""
        return self.add_json(dumps(value))

    def add_json(self, text: str) -> str:
        """Write the JSON `text`, compressed, and return the file name."""
        if "NaN" in text or "Infinity" in text:
            # Events and drawings may quote a model's NaN, which a browser's parser refuses.
            text = dumps(json.loads(text, parse_constant=str))
        return self.add_file(f"document.currentScript.deliver('{pack_text(text)}');\n", "js")

    def add_file(self, text: str, suffix: str) -> str:
        """Write `text` unchanged, and return the file name."""
        content = text.encode()
        name = f"{sha256(content).hexdigest()[:16]}.{suffix}"
        (self._directory / name).write_bytes(content)
        return name
