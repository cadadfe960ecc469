"""The graph type, sampling, and the files that hold networks and labels."""
