"""The stages of a call: the only code that awaits a provider."""
