# `snakemake NAME` and `snakemake results/NAME` make one study.
for study in SWEEPS.names:
    for alias in SWEEPS.aliases(study):

        rule:
            name:
                alias
            input:
                f"results/{study}/{PNG}",
            localrule: True


# With a config that cannot be read, any target gets the reason.
if SWEEPS.error:

    rule explain_config:
        input:
            SWEEPS.figures,
        output:
            "{target}",
        wildcard_constraints:
            target=r"(results/)?[^/]+/?",
