"""Read public and private face sets into one manifest, and turn that into aligned faces."""
