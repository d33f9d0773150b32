"""Adds to the wheel what differs between builds. .ci/wheel sets the variables."""

import os
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class BinaryHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        build_data["pure_python"] = False
        build_data["tag"] = "py3-none-" + os.environ["WHEEL_PLATFORM"]
        build_data["shared_scripts"] = {os.environ["WHEEL_BINARY"]: "allcheck"}
        for name in ("LICENSE", "THIRD-PARTY-LICENSES"):
            path = os.path.join(os.path.dirname(self.root), name)
            if os.path.exists(path):  # only a release has the second
                build_data["extra_metadata"][path] = name
