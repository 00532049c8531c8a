"""Find the values that a function reads from outside, and detect changes to them."""
