"""Other machines: their links, their last known state, and moves between them."""
