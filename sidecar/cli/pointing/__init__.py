"""Pointing a program at a sidecar, so that its key still goes where it went before."""
