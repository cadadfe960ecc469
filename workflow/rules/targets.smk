# `snakemake NAME` and `snakemake results/NAME` make one study.
for study in RUN.results:
    for alias in RUN.aliases(study):

        rule:
            name:
                alias
            input:
                f"results/{study}/figure.png",
            localrule: True
