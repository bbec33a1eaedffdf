"""A scriptable fake provider and simulated agents, for the demo and the tests alike."""
