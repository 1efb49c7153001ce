"""The twins of the extension's decisions on joins and broadcasts. Shared cases hold them equal."""
