"""What a model makes of a recording, in words and pictures."""
