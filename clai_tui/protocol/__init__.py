"""What clients and the runtime say to each other. Imports nothing else of ours."""
