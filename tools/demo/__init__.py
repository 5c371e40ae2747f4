"""`make demo`: three nodes replicate a file through a stalled follower and a killed leader."""
