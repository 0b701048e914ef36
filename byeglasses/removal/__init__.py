"""A photo in, the same photo without glasses out."""
