"""Providers, models, prices and the resolution of names."""
