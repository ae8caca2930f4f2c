#!/usr/bin/env python3
"""Prints shaders/math/tables.h: the math library's constants, polynomials and bits of 2/pi."""

import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from mpmath import mp, mpf

mp.prec = 320
Function = Callable[[mpf], mpf]

# Fits are made on this many Chebyshev nodes, none of which is an end of the interval or its middle.
NODES = 240


@dataclass(frozen=True)
class Format:
    bits: int
    precision: int
    max_exponent: int
    suffix: str

    def round(self, value: mpf, spare: int = 0) -> mpf:
        """Rounds to nearest, leaving the last `spare` bits zero."""
        with mp.workprec(self.precision - spare):
            return +value

    def literal(self, value: mpf) -> str:
        digits, exponent = float(self.round(value)).hex().split("p")
        return f"{digits.rstrip('0').rstrip('.')}p{exponent}{self.suffix}"


FLOAT = Format(32, 24, 128, "f")
DOUBLE = Format(64, 53, 1024, "")


@dataclass(frozen=True)
class Polynomial:
    """Approximates `target` on `interval`, so that `weight` times the error is under 2^-goal."""

    name: str
    meaning: str
    target: Function
    weight: Function
    interval: tuple[mpf, mpf]
    goal: float


Sample = tuple[mpf, mpf, mpf]


def fit(samples: list[Sample], known: list[mpf], count: int, emphasis: list[mpf]) -> list[mpf]:
    """The `count` coefficients that start with `known` and have the least weighted squared error."""
    free = range(len(known), count)
    moments = [mpf(0)] * (2 * count)
    right = [mpf(0)] * count
    for (x, y, weight), factor in zip(samples, emphasis, strict=True):
        term, rest = factor * weight**2, y - mp.polyval([0, *known[::-1]], x)
        for power in range(2 * count):
            moments[power] += term
            if power < count:
                right[power] += term * rest
            term *= x
    matrix = mp.matrix([[moments[i + j] for j in free] for i in free])
    return known + list(mp.lu_solve(matrix, right[len(known) :]))


def errors(samples: list[Sample], coefficients: list[mpf]) -> list[mpf]:
    return [abs(weight * (mp.polyval(coefficients[::-1], x) - y)) for x, y, weight in samples]


def minimax(polynomial: Polynomial, form: Format) -> tuple[list[mpf], mpf]:
    """The shortest polynomial that meets the goal, by Lawson's reweighted least squares, and its error."""
    low, high = polynomial.interval
    nodes = [(low + high + (high - low) * mp.cospi((i + mpf(0.5)) / NODES)) / 2 for i in range(NODES)]
    samples = [(x, polynomial.target(x), polynomial.weight(x)) for x in nodes]
    goal = mpf(2) ** -polynomial.goal
    for count in range(1, 40):
        emphasis = [mpf(1)] * NODES
        for _ in range(16):
            error = errors(samples, fit(samples, [], count, emphasis))
            if max(error) > 16 * goal:
                break
            emphasis = [factor * e / max(error) for factor, e in zip(emphasis, error, strict=True)]
        if max(error) < goal:
            # Each coefficient is rounded in turn, and the later ones make up for it.
            rounded: list[mpf] = []
            while len(rounded) < count:
                rounded.append(form.round(fit(samples, rounded, count, emphasis)[len(rounded)]))
            return rounded, max(errors(samples, rounded))
    raise ValueError(f"no polynomial meets the goal of {polynomial.name}")


def odd(name: str, function: Function, end: mpf, goal: float, slope: int = 1) -> Polynomial:
    """f(x) = slope x + x^3 P(x^2) up to `end`, with a relative error."""
    return Polynomial(
        name,
        f"(f(x) - {'x' if slope == 1 else f'{slope}x'}) / x^3 in x^2",
        lambda z: (function(mp.sqrt(z)) - slope * mp.sqrt(z)) / z**1.5,
        lambda z: z**1.5 / function(mp.sqrt(z)),
        (mpf(0), end**2),
        goal,
    )


def exponential(name: str, base: mpf, goal: float) -> Polynomial:
    end = mpf("0.502") / mp.log(base, 2)
    return Polynomial(name, "(f(x) - 1) / x", lambda x: (base**x - 1) / x, lambda x: x / base**x, (-end, end), goal)


def polynomials(form: Format) -> Iterator[Polynomial]:
    p, one = form.precision, mpf(1)
    yield exponential("EXP", mp.e, p - 0.8)
    yield exponential("EXP2", mpf(2), p - 0.8)
    yield exponential("EXP10", mpf(10), p + 1)
    yield Polynomial(
        "EXPM1",
        "(f(x) - x) / x^2",
        lambda x: (mp.expm1(x) - x) / x**2,
        lambda x: x**2 / mp.expm1(x),
        (mpf("-0.42"), mpf("0.42")),
        p + 2,
    )
    yield odd("SINH", mp.sinh, one, p + 1)

    # log((1 + s) / (1 - s)) is 2 atanh(s), and s is at most this for a quotient of at most sqrt(2).
    most = mpf("0.1717")
    if form == FLOAT:
        yield Polynomial(
            "LOG1P",
            "(f(x) - x) / x^2",
            lambda x: (mp.log1p(x) - x) / x**2,
            lambda x: x**2 / mp.log1p(x),
            (mp.sqrt(0.5) - 1, mp.sqrt(2) - 1),
            p + 0.5,
        )
        yield odd("TWICE_ATANH", lambda s: 2 * mp.atanh(s), most, p + 6, slope=2)
    else:
        yield odd("TWICE_ATANH", lambda s: 2 * mp.atanh(s), most, p + 2, slope=2)
        yield Polynomial(
            "TWICE_ATANH_TAIL",
            "(2 atanh(x) - 2x - 2x^3 / 3) / x^5 in x^2",
            lambda z: (2 * mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 2 - 2 * z / 3) / z**2,
            lambda z: z**2 / 2,
            (mpf(0), most**2),
            p + 10,
        )

    # A quadrant's number is found with a rounded 2/pi, so a reduced angle can pass pi/4 a little.
    octant = mpf("0.8") if form == FLOAT else mpf("0.7855")
    yield odd("SIN", mp.sin, octant, p + 1)
    yield Polynomial(
        "COS",
        "(f(x) - 1) / x^2 in x^2",
        lambda z: (mp.cos(mp.sqrt(z)) - 1) / z,
        lambda z: z / mp.cos(mp.sqrt(z)),
        (mpf(0), octant**2),
        p + 1,
    )
    yield odd("ASIN", mp.asin, one / 2, p + 1)
    yield odd("ATAN", mp.atan, one, p + 1)

    yield Polynomial(
        "ERF",
        "f(x) / x - 1 in x^2",
        lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z) - 1,
        lambda z: mp.sqrt(z) / mp.erf(mp.sqrt(z)),
        (mpf(0), one),
        p + 1,
    )

    def scaled_erfc(t: mpf) -> mpf:
        x = 4 * (1 + t) / (1 - t)
        return (1 + 2 * x) * mp.exp(x * x) * mp.erfc(x)

    last = mpf(11 if form == FLOAT else 28)
    meaning = "(1 + 2x) exp(x^2) f(x) in (x - 4) / (x + 4)"
    yield Polynomial("ERFC", meaning, scaled_erfc, lambda _: one, (-one * 7 / 9, (last - 4) / (last + 4)), p)
    yield Polynomial(
        "LGAMMA", "f(2 + x) / x", lambda x: mp.loggamma(2 + x) / x, lambda _: mpf(3), (-one / 2, one / 2), p + 1
    )

    def stirling(z: mpf) -> mpf:
        x = 1 / mp.sqrt(z)
        return x * (mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2)

    meaning = "x (lgamma(x) - (x - 1/2) log(x) + x - log(2 pi) / 2) in 1 / x^2"
    yield Polynomial("STIRLING", meaning, stirling, mp.sqrt, (mpf(0), one / 64), p + 2)


def constants(form: Format) -> Iterator[tuple[str, mpf]]:

    for name, value in [("LN2", mp.ln2), ("LOG10_2", mp.log10(2))]:
        high = form.round(value, spare=form.max_exponent.bit_length() + 1)
        yield from [(name, value), (f"{name}_HI", high), (f"{name}_REST", value - high)]
    for name, value in [
        ("LOG2_E", 1 / mp.ln2),
        ("LOG10_E", 1 / mp.ln10),
        ("PI", mp.pi),
        ("INVERSE_PI", 1 / mp.pi),
        ("TWO_THIRDS", mpf(2) / 3),
    ]:
        yield from [(name, value), (f"{name}_LO", value - form.round(value))]
    rest = mp.pi - form.round(+mp.pi)
    yield "PI_LOWEST", rest - form.round(rest)
    yield from [("LOG2_10", mp.log(10, 2)), ("SQRT_HALF", mp.sqrt(0.5)), ("SQRT_2PI", mp.sqrt(2 * mp.pi))]
    yield "LN_SQRT_2PI", mp.log(2 * mp.pi) / 2
    yield from [("DEGREES_IN_RADIAN", 180 / mp.pi), ("RADIANS_IN_DEGREE", mp.pi / 180)]


def macro(head: str, body: str) -> str:
    return " \\\n".join(textwrap.wrap(f"#define {head} {body}", 108, subsequent_indent="    "))


def lines(form: Format) -> Iterator[str]:
    for name, value in constants(form):
        yield f"#define {name} ({form.literal(value)})"
    yield f"#define QUARTER_PI_BITS {int(mp.nint(mp.ldexp(mp.pi, form.bits - 2))):#x}u"
    words = form.max_exponent // form.bits + 3
    with mp.workprec(2 * words * form.bits):
        bits = int(mp.ldexp(2 / mp.pi, words * form.bits))
    table = (f"{bits >> (i * form.bits) & (2**form.bits - 1):#x}u" for i in range(words, -1, -1))
    yield macro("TWO_OVER_PI_WORDS", ", ".join(table))
    for polynomial in polynomials(form):
        coefficients, error = minimax(polynomial, form)
        low, high = (mp.nstr(end, 4) for end in polynomial.interval)
        yield f"// {polynomial.meaning}, from {low} to {high}. Error 2^{mp.nstr(mp.log(error, 2), 3)}."
        body = form.literal(coefficients[-1])
        for coefficient in coefficients[-2::-1]:
            body = f"MAD(x, {body}, {form.literal(coefficient)})"
        yield macro(f"{polynomial.name}_POLYNOMIAL(x)", body)


def main() -> None:
    print("// Made by `tools/math_tables.py > shaders/math/tables.h`.")
    print("// A _LO is what rounding left out of a constant. A _HI is short enough that its product with any")
    print("// exponent is exact, and a _REST is what it leaves out. Above a polynomial, f is the function it is")
    print("// named for.")
    for directive, form in [("#if", FLOAT), ("#elif", DOUBLE)]:
        print(f"\n{directive} T_BITS == {form.bits}")
        print("\n".join(lines(form)))
    print("#endif")


if __name__ == "__main__":
    main()
