"""The engine's sixteen colours."""

NAMES = (
    "white", "silver", "grey", "slate", "charcoal", "black", "magenta", "pink",
    "red", "blue", "sky", "yellow", "orange", "maroon", "green", "purple",
)  # fmt: skip
RGB = bytes.fromhex("ffffffcccccc999999666666333333000000e53aa3ff7bccf93c311e93ff88d8f1ffdc00ff851b9212314fcc30a356d6")
DIGITS = "0123456789abcdef"


def named(colour: int) -> str:
    return f"{NAMES[colour]} ({colour:x})"
