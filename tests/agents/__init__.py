"""The real agents under `sidecar run`, against the fake provider. Run: python -m tests.agents"""
