"""Trying a limit at its value, and one past it."""

KIB = 2**10


def assert_limit(attempt, limit, words):
    """`attempt(amount)` returns a refusal's text, or None if that amount went through."""
    assert attempt(limit) is None
    assert words in (attempt(limit + 1) or "it went through")


def refusal(result):
    return result.text if result.is_error else None


def complaint(done):
    return done.stderr if done.returncode else None
