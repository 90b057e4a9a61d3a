"""Running many jobs, and keeping their rows."""
