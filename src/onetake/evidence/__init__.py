"""Evidence that others can check: export, verify, restore and import."""
