"""World models: rules that claim to describe a game, held against its transitions, its engine and Lean's kernel."""
