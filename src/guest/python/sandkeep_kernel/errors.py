"""Failures as the one line of text that a reply carries."""

_LONGEST_REASON = 300


class KernelError(Exception):
    """A failure whose message is complete without the name of its type."""


def describe(error: BaseException) -> str:
    try:
        message = " ".join(str(error).split())
    except Exception:  # `__str__` may be the user's.
        message = ""
    if not isinstance(error, KernelError):
        message = f"{type(error).__name__}: {message}".removesuffix(": ")
    return message[:_LONGEST_REASON]
