"""The values and protocols that all layers share."""
