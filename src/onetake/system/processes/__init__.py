"""Starting, listing, signalling and ending processes."""
