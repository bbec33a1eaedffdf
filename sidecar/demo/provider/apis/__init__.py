"""How the fake provider words its answers, one module for each API."""
