"""Things under test: enhancers, channels and outside programs."""
