"""The two ways in which an expression gives no value."""


class Undefined(Exception):
    """The expression has no value here, or none that is small enough to compute."""


class Incomputable(Undefined):
    """It may well have a value, but not one within the evaluator's limits. This is never a counterexample."""
