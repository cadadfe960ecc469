"""From a config to points, and from points to tables."""
