"""Requires the embedded model's engine only where it has a wheel.

An environment marker would be simpler, but none tells Alpine's C library from other Linuxes'.
"""

import re

from hatchling.metadata.plugin.interface import MetadataHookInterface
from packaging.tags import platform_tags

ENGINE_WHEELS = re.compile(r"(manylinux|macosx).*_(x86_64|aarch64|arm64)|win_amd64")


class Dependencies(MetadataHookInterface):
    def update(self, metadata: dict) -> None:
        has_wheel = any(map(ENGINE_WHEELS.fullmatch, platform_tags()))
        engine = metadata["optional-dependencies"]["local"] if has_wheel else []
        metadata["dependencies"] = [*self.config["dependencies"], *engine]
