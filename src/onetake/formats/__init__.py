"""What each format version's export holds. A released version's module never changes."""
