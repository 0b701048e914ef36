"""Put glasses on bare faces, to make training pairs (section 4)."""
