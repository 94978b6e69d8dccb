"""Other tools' runners, made to do each item once. Each imports its tool only when it is used."""
