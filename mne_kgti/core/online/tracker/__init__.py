"""The default online algorithm, which needs no tuning and tests its edges."""
