"""Locate the places in a brain that interact, from sensors and a forward model."""
