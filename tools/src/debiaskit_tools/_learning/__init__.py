"""The networks that audit and fit train, and what they are fed."""
