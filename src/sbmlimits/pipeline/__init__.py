"""What the Snakemake rules call: planning a run, the jobs, and the published results."""
