"""What a remover does to realism and to recognition."""
