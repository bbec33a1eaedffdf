"""The ways in which a stream's bytes divide into events."""
