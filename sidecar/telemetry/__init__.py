"""Metrics, spans, events and the log: projections of what the pipeline reports."""
