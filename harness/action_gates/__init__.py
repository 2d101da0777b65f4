"""What can stand between an agent and its actions. Each module of this package sets `KIND`."""
