rule compute_points:
    """Compute a batch of a study's missing points into the store."""
    output:
        job_path("{run}", "{study}", "{batch}", "done"),
    log:
        job_path("{run}", "{study}", "{batch}", "log"),
    params:
        job=JOB,
        spec=str(job_path("{run}", "{study}", "{batch}", "json")),
    threads: lambda wildcards: RUN.resources(wildcards)["threads"]
    resources:
        mem_mb=lambda wildcards, attempt: RUN.resources(wildcards, attempt)["mem_mb"],
        runtime=lambda wildcards, attempt: RUN.resources(wildcards, attempt)["runtime"],
    conda:
        "../../environment.yml"
    shell:
        "NUMBA_NUM_THREADS={threads} OPENBLAS_NUM_THREADS=1 {params.job:q} {params.spec:q} {log:q} && touch {output:q}"
