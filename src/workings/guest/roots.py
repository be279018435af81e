"""Roots of fractions, for programs' exact runs and for expressions."""

from fractions import Fraction

MAX_DEGREE = 100


def bits(number: Fraction | float) -> int:
    return max(term.bit_length() for term in number.as_integer_ratio())


def exact_root(number: Fraction, degree: int) -> Fraction | None:
    """The real root, where it is rational."""
    if degree == 1:
        return number
    if degree > MAX_DEGREE or (number < 0 and degree % 2 == 0):
        return None
    root = Fraction(*(_integer_root(abs(term), degree) for term in number.as_integer_ratio()))
    root = -root if number < 0 else root
    return root if root**degree == number else None


def _integer_root(number: int, degree: int) -> int:
    root: int = 1 << -(-number.bit_length() // degree)
    while (
        root and (closer := ((degree - 1) * root + number // root ** (degree - 1)) // degree) < root
    ):
        root = closer
    return root
