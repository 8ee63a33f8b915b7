"""The run loop, and the job around it."""
