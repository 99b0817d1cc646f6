"""Double-double arithmetic on arrays: about 32 digits, as the sum of two floats (Dekker 1971)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from linewise.core.arrays import Array


@dataclass(frozen=True, slots=True)
class DoubleDouble:
    """The unevaluated sum ``high + low``. Operators take another of these, an array or a number."""

    high: Any
    low: Any
    # Makes NumPy hand `array * double_double` to our reflected operators.
    __array_ufunc__ = None

    def __getitem__(self, index: Any) -> "DoubleDouble":
        return DoubleDouble(self.high[index], self.low[index])

    def __setitem__(self, index: Any, value: "DoubleDouble") -> None:
        self.high[index], self.low[index] = value.high, value.low

    @property
    def T(self) -> "DoubleDouble":
        """The transpose."""
        return DoubleDouble(self.high.T, self.low.T)

    def __neg__(self) -> "DoubleDouble":
        return DoubleDouble(-self.high, -self.low)

    def __add__(self, other: Any) -> "DoubleDouble":
        if not isinstance(other, DoubleDouble):
            total = exact_sum(self.high, other)
            return _normalised(total.high, total.low + self.low)
        total = exact_sum(self.high, other.high)
        return exact_sum(total.high, total.low + (self.low + other.low))

    def __sub__(self, other: Any) -> "DoubleDouble":
        return self + -as_double_double(other)

    def __mul__(self, other: Any) -> "DoubleDouble":
        other = as_double_double(other)
        product = self.high * other.high
        (a, b), (c, d) = _halves(self.high), _halves(other.high)
        error = ((a * c - product) + a * d + b * c) + b * d
        return _normalised(product, error + (self.high * other.low + self.low * other.high))

    def __truediv__(self, other: Any) -> "DoubleDouble":
        other = as_double_double(other)
        quotient = self.high / other.high
        return _normalised(quotient, (self - other * quotient).high / other.high)

    def __pow__(self, exponent: int) -> "DoubleDouble":
        if exponent < 2:
            return self
        half = self ** (exponent // 2)
        return half.__mul__(half).__mul__(self) if exponent % 2 else half.__mul__(half)

    def __radd__(self, other: Any) -> "DoubleDouble":
        return self.__add__(other)

    def __rmul__(self, other: Any) -> "DoubleDouble":
        return self.__mul__(other)

    def __rsub__(self, other: Any) -> "DoubleDouble":
        return (-self).__add__(other)

    def __rtruediv__(self, other: Any) -> "DoubleDouble":
        return as_double_double(other) / self


Value = Array | DoubleDouble


def as_double_double(value: Any) -> DoubleDouble:
    """Any number or array as a :class:`DoubleDouble`."""
    return value if isinstance(value, DoubleDouble) else DoubleDouble(np.asarray(value, dtype=np.float64), 0.0)


def rounded(value: Value) -> Array:
    """The nearest ordinary floats."""
    return value.high if isinstance(value, DoubleDouble) else value


def double_double_zeros(*shape: int) -> DoubleDouble:
    """An array of zeros that can be assigned to."""
    return DoubleDouble(np.zeros(shape), np.zeros(shape))


def exact_sum(a: Any, b: Any) -> DoubleDouble:
    """The sum of two floats with its rounding error (Knuth's two-sum)."""
    total = a + b
    part = total - a
    error = part - total
    error += a
    part -= b
    error -= part
    return DoubleDouble(total, error)


def _normalised(high: Any, low: Any) -> DoubleDouble:
    total = high + low
    return DoubleDouble(total, low - (total - high))


def _halves(value: Any) -> tuple[Any, Any]:
    """Veltkamp's split of a float into two of 26 bits, whose products are exact."""
    scaled = value * (2.0**27 + 1)
    high = scaled - (scaled - value)
    return high, value - high
