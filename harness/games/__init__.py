"""Games: what they are, where they run, and how their replies are classified and scored."""
