"""Teams of AI agents on your own machine."""
