# Reads and checks the config. All logic is in sbmlimits.pipeline; the rules only connect it.
import sys
from pathlib import Path

from sbmlimits.pipeline.run import Run
from sbmlimits.pipeline.spec import job_path

RUN = Run(workflow, checkout=Path(workflow.main_snakefile).parent)
JOB = [sys.executable, "-P", "-m", "sbmlimits.pipeline.job"]

# The jobs report their own progress; Snakemake's count of steps stays.
logger.addFilter(lambda record: not str(record.msg).startswith(("Select jobs", "Execute ", "Finished jobid")))


report: "../report/workflow.rst"


wildcard_constraints:
    study=RUN.name_pattern,


onstart:
    RUN.start()


onsuccess:
    RUN.finish()


onerror:
    RUN.fail()
