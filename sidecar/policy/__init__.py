"""Decisions, as plain state machines: the time is passed in, and nothing does I/O."""
