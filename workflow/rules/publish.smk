import mimetypes

mimetypes.add_type("application/vnd.apache.parquet", ".parquet")  # for the report


rule collect_table:
    """Gather a study's points from the store into its tables."""
    input:
        RUN.table_inputs,
    output:
        report("results/{study}/table.parquet", category="{study}", labels={"result": "table (parquet)"}),
    log:
        job_path(RUN.id, "{study}", "table", "log"),
    params:
        job=JOB,
        spec=str(job_path(RUN.id, "{study}", "table", "json")),
    localrule: True
    priority: 1
    conda:
        "../../environment.yml"
    shell:
        "{params.job:q} {params.spec:q} {log:q}"


rule draw_figure:
    """Draw a study's figure from its tables."""
    input:
        RUN.figure_inputs,
    output:
        report(
            "results/{study}/figure.png",
            caption="../report/figure.rst",
            category="{study}",
            labels={"result": "figure"},
        ),
        report("results/{study}/table.html", category="{study}", labels={"result": "table"}),
        "results/{study}/figure.pdf",
    log:
        job_path(RUN.id, "{study}", "figure", "log"),
    params:
        job=JOB,
        spec=str(job_path(RUN.id, "{study}", "figure", "json")),
        caption=RUN.caption,
    localrule: True
    conda:
        "../../environment.yml"
    shell:
        "{params.job:q} {params.spec:q} {log:q}"
