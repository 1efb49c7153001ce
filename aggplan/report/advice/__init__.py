"""What `aggplan advise` finds, and its text. The page shows the same findings."""
