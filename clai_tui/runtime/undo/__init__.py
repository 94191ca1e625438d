"""Records what runs change in their workspaces, and puts it back."""
