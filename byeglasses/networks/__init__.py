"""Generators, discriminators and the pretrained networks that guide and judge them."""
