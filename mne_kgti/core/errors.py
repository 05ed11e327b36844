"""Errors as sentences, for where no traceback is shown."""


def describe(error: BaseException) -> str:
    """Say what went wrong, naming the kind of error where its text is not enough."""
    if isinstance(error, ValueError | TypeError | OSError | MemoryError) and str(error):
        return str(error)
    return f"{type(error).__name__}: {error}".removesuffix(": ")
