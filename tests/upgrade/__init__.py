"""Data directories of past releases, which every later build must open."""
