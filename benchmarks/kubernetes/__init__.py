"""A real Kubernetes across zones on one Linux machine, and Spark on it."""
