include: "workflow/rules/studies.smk"


rule all:
    """Every study of the config."""
    input:
        expand("results/{study}/figure.png", study=RUN.results),
    localrule: True


include: "workflow/rules/compute.smk"
include: "workflow/rules/publish.smk"
include: "workflow/rules/targets.smk"
