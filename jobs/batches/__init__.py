"""Many items at once: workers, here or on a cluster, and results that outlast a kill."""
