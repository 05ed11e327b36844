"""How far each channel runs ahead of the others, and what chance makes of that."""
