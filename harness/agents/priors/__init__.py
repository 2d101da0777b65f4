"""What an agent is told beforehand, where each piece came from, and when it stops being true."""
