"""The expression language: parsing to a whitelisted tree, and exact evaluation."""
