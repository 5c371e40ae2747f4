"""Faults on real nodes under real clients, and a check of what the clients saw (docs/chaos.md)."""
