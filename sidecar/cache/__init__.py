"""Prompt cache tracking, diagnosis and repairs."""
