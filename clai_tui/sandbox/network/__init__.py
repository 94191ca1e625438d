"""Which hosts an agent may reach, and the proxy that holds its shell to that."""
