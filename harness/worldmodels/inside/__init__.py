"""What runs beside a model's code, in the sandbox. Only the standard library and numpy can be imported there."""
