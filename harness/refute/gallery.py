"""Claims to try first. Each is a plain phrasing, so none needs an LLM."""

EXAMPLES = {
    "square": "(a - b)^2 > 0",
    "euler": "No integers a, b, c, d, e from 1 to 150 satisfy a^5 + b^5 + c^5 + d^5 = e^5.",
    "pythagoras": "There are no positive integers a, b, c with a^2 + b^2 = c^2.",
    "primes": "For every nonnegative integer n, n^2 + n + 41 is prime.",
    "pell": "No positive integers x, y satisfy x^2 - 991 y^2 = 1.",
    "cancel": "For all reals x, (x^2 - 1)/(x - 1) = x + 1.",
    "residues": "For every integer n, n^2 % 4 <= 1.",
    "cubes": "For every integer n >= 0, sum(k^3 for k in range(1, n + 1)) = (n(n + 1)/2)^2.",
    "means": "For all nonnegative reals x and y, (x + y)/2 >= sqrt(xy).",
    "coins": "For all integers x and y, 6x + 9y != 20.",
    "vacuous": "For every real x, if x^2 + 1 < 2x then x = 7.",
    "goldbach": "For every even integer n >= 4, there is a prime p such that p < n and n - p is prime.",
    "twins": "For every positive integer n, there is a prime p such that p > n and p + 2 is prime.",
    "three-cubes": "There are integers x, y, z with x^3 + y^3 + z^3 = 114.",
}
