"""Running a command so that text stays text, and no failed step goes unseen."""
