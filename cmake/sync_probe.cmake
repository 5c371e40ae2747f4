# The library that cluster tests preload into a node to watch its syncs.
add_library(sync_probe MODULE EXCLUDE_FROM_ALL tests/harness/sync_probe.c)
