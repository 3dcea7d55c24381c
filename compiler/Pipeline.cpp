// The whole compilation, from top to bottom.
