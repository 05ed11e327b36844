"""Algorithm 1 of Moscu, Borsoi and Richard (2020), exactly as published."""
