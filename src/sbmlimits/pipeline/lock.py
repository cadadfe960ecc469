"""One writer per folder."""

from filelock import AcquireReturnProxy, FileLock, Timeout

from sbmlimits.errors import InputError
from sbmlimits.sweep.folders import LOCK


def lock_folder() -> AcquireReturnProxy:
    """The system releases this lock however its holder ends, so a killed run needs no unlocking."""
    try:
        return FileLock(LOCK, thread_local=False).acquire(blocking=False)
    except Timeout:
        raise InputError("another run is using this folder; wait for it to finish, or use another folder") from None
