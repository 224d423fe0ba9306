"""Public sets: what their files mean, and fetching them."""
