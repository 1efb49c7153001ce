"""`aggplan submit`: spark-submit with the extension's settings, and `planned()` for Python's RDDs.

The command and the program's driver are two processes. Options go one way as settings and JSON, and
records come back as the extension's JSON Lines.
"""
