"""The papers' figures. Each function takes the runs that suit it and returns one figure."""
