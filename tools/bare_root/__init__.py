"""Proves the README, the package and the Dockerfile in Debian roots that have nothing else."""
