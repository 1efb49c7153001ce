"""The moves of the extension, forecast from the plan and the counts of a stock query."""
