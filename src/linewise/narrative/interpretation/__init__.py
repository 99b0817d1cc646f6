"""What a fitted model says, and how far that reaches."""
