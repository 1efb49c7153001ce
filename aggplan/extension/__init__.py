"""The Spark extension: its Scala sources, how they are built, and the settings that it reads."""
