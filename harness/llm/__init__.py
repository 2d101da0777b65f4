"""The one metered path to a language model: prices, caps and a receipt for each attempt."""
