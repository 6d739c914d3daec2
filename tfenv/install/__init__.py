"""From a lock to files in a prefix, by way of the download cache."""
