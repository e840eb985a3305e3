"""Settings: their sections, the layers that they are given in, and TOML."""
