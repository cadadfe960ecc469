# Reads the config. All logic is in the package; the rules only connect it.
import mimetypes
import sys

from sbmlimits.pipeline.planning import Sweeps, own_conda_environment
from sbmlimits.startup import skip_last_collections
from sbmlimits.sweeps.published import PDF, PNG, PREVIEW

SWEEPS = Sweeps(config, workflow.configfiles)
JOB = [sys.executable, "-P", "-m", "sbmlimits.pipeline.job"]
mimetypes.add_type("application/vnd.apache.parquet", ".parquet")  # for the report
skip_last_collections()


# How many jobs a cluster takes at once; 0 plans for this machine's cores.
scattergather:
    cluster_jobs=0,


report: "../report/workflow.rst"


onstart:
    SWEEPS.start()
    # The jobs report their own progress and errors; Snakemake's count of steps stays.
    noise = ("Select jobs", "Execute ", "Finished jobid")
    logger.addFilter(lambda record: not (str(record.msg).startswith(noise) or ("CalledProcessError" in str(record.msg) and JOB[-1] in str(record.msg))))


onerror:
    SWEEPS.recall_errors()
