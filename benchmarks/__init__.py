"""`make bench` and `make scale`: see docs/speed.md."""
