"""All that is known about each API. Nothing here does I/O."""
