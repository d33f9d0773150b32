"""A child of multiprocessing's fork ends by os._exit, which runs no handler and would look to the hub like a kill."""

from __future__ import annotations

import os
from typing import NoReturn

from . import hub


def install() -> None:
    exit_at_once = os._exit

    def tell_and_exit(status: int) -> NoReturn:
        try:
            hub.library.acmock_tell_of_exit(status)
        finally:
            exit_at_once(status)

    os._exit = tell_and_exit
