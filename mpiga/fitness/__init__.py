"""What a design is worth: the goal, and the function, command or built-in that gives results."""
