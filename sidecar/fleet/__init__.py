"""State that many sidecars share through Valkey."""
