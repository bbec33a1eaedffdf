"""A scriptable stand-in for the providers. It shares no reader or codec with the sidecar that it tests."""
