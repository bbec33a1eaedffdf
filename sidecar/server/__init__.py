"""The data port and the ops port."""
