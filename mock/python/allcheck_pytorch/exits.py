"""What a process does as it ends. A child of multiprocessing's fork ends by os._exit, which runs no handler and would look like a kill."""

from __future__ import annotations

import os
import sys
from typing import NoReturn

from . import hub


def finish_collectives() -> None:
    if os.getpid() in hub.joiners:
        sys.modules[f"{__package__}.work"].finish_all()


def install() -> None:
    exit_at_once = os._exit

    def tell_and_exit(status: int) -> NoReturn:
        try:
            if status == 0:
                finish_collectives()
            if os.getpid() in hub.joiners:
                hub.library.acmock_note_exit(status)
        finally:
            exit_at_once(status)

    os._exit = tell_and_exit
