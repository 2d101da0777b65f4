"""Play adequacy: whether a world model of a two-player game is good enough to plan with."""
