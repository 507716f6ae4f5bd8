"""The forked process that pickles, so that a crash or a hang there spares the interpreter."""

import contextlib
import json
import os
import signal
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

from .. import libc
from ..errors import describe
from ..process import descriptors
from .pickler import Pickler
from .reduction import Context
from .seals import Sealer
from .writer import DiskError, Writer

_SMALL = 1 << 20


@dataclass(frozen=True)
class Item:
    name: str
    value: Callable[[], object]
    size: int = 0


@dataclass(frozen=True)
class Job:
    file: int
    items: list[Item]
    namespace: dict[str, Any]
    scratch_folder: str
    inherited: list[descriptors.Descriptor]
    unsaved: dict[str, str]  # Names with reasons. Grows from one attempt to the next.
    sealer: Sealer


def run(job: Job, pipe: int) -> NoReturn:
    """Write the file, reporting each event on the pipe as a line of JSON."""

    def report(*event: str) -> None:
        os.write(pipe, json.dumps(event).encode() + b"\n")

    try:
        _detach(job.inherited)
        while not (writer := _pickle_all(job, report)):
            pass
        report("finishing")
        writer.finish(job.unsaved)
        report("done")
    except DiskError as error:
        report("error", str(error))
    except BaseException as error:
        report("error", describe(error))
    finally:
        os._exit(0)


def _detach(inherited: list[descriptors.Descriptor]) -> None:
    """Make sure that nothing done here reaches the interpreter's files or sockets."""
    libc.signal_on_parent_death(signal.SIGKILL)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    with contextlib.suppress(OSError), open("/proc/self/oom_score_adj", "w") as score:
        score.write("1000")
    descriptors.silence_output()
    warnings.simplefilter("ignore")  # The user may have made them errors.
    for descriptor in descriptors.release_inherited(inherited):
        if descriptor.can_reopen and not descriptor.is_writable:
            with contextlib.suppress(OSError):
                descriptor.reopen()  # A lazily loaded image reads its file when it is pickled.


def _pickle_all(job: Job, report: Callable[..., None]) -> Writer | None:
    """Make one pass. A failure leaves half an object in the memo, so the pass must be repeated."""
    writer = Writer(job.file, job.sealer, job.scratch_folder)
    pickler = Pickler(Context(writer, job.namespace, job.scratch_folder))
    spoiled = False
    for item in job.items:
        if item.name in job.unsaved:
            continue
        if spoiled and item.size > _SMALL:
            break  # Up to here it was cheap to look for further failures.
        report("saving", item.name)
        writer.begin_record(item.name)
        try:
            pickler.dump(item.value())
        except DiskError:
            raise
        except BaseException as error:
            job.unsaved[item.name] = describe(error)
            report("unsaved", item.name, job.unsaved[item.name])
            spoiled = True
    return None if spoiled else writer
