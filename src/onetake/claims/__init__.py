"""Claims: one run's exclusive use of an area for one tool."""
