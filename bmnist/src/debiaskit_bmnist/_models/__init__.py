"""SimpleNet: `plain` defines it, and the other files compute the same functions faster.

Every rewrite starts from the plain network's weights and saves them in the plain layout.
"""
