"""The Textual app. A widget renders state and sends commands; it decides nothing."""
