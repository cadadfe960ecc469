rule compute_points:
    """Compute a batch of a study's points into the store."""
    output:
        receipt=".sbmlimits/runs/{study}/{plan}/{batch}.done",
    log:
        ".sbmlimits/runs/{study}/{plan}/{batch}.log",
    wildcard_constraints:
        study=SWEEPS.pattern,
    params:
        job=JOB,
        plan=SWEEPS.checked_plan,
    threads: lambda wildcards: SWEEPS.batch(wildcards).threads
    resources:
        mem_mb=SWEEPS.memory_mb,
        runtime=SWEEPS.minutes,
        attempt=lambda wildcards, attempt: attempt,
    priority: lambda wildcards: SWEEPS.batch(wildcards).memory_mb
    conda:
        own_conda_environment
    shell:
        "{params.job:q} {params.plan:q} {log:q} {wildcards.batch} {threads} {resources.attempt}"


rule collect_table:
    """Gather one of a study's tables from the store."""
    input:
        unpack(SWEEPS.table_inputs),
    output:
        table=report("results/{study}/{table}.parquet", category="{study}", labels={"result": "{table} (parquet)"}),
        stamp="results/{study}/.{table}.json",
    log:
        ".sbmlimits/runs/{study}/{table}.log",
    wildcard_constraints:
        study=SWEEPS.pattern,
        table=r"\w+",
    params:
        job=JOB,
    localrule: True
    priority: 1000
    conda:
        own_conda_environment
    shell:
        "{params.job:q} {input.spec:q} {log:q}"


rule draw_figure:
    """Draw a study's figure from its tables."""
    input:
        unpack(SWEEPS.figure_inputs),
    output:
        png=report(
            f"results/{{study}}/{PNG}",
            caption="../report/figure.rst",
            category="{study}",
            labels={"result": "figure"},
        ),
        pdf=f"results/{{study}}/{PDF}",
        preview=report(f"results/{{study}}/{PREVIEW}", category="{study}", labels={"result": "table"}),
        stamp="results/{study}/.figure.json",
    log:
        ".sbmlimits/runs/{study}/figure.log",
    wildcard_constraints:
        study=SWEEPS.pattern,
    params:
        job=JOB,
        caption=SWEEPS.caption,
    localrule: True
    conda:
        own_conda_environment
    shell:
        "{params.job:q} {input.spec:q} {log:q}"


SWEEPS.place(
    rules.collect_table.output.table,
    rules.compute_points.output.receipt,
    cores=lambda: workflow.cores,
    cluster_jobs=len(scatter.cluster_jobs("{scatteritem}")),
)
