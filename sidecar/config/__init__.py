"""The config file and the credential store."""
