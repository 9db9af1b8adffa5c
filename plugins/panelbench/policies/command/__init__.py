"""The `cmd:` policy: any program, played over JSON lines."""
