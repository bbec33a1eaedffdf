"""A proxy that runs beside an AI agent."""
