"""Where Workings keeps its files."""

import os
from pathlib import Path

import platformdirs


def home_folder() -> Path:
    """The run store, the reply cache and fitted calibrations."""
    return Path(os.environ.get("WORKINGS_HOME") or platformdirs.user_data_dir("workings"))


def config_folder() -> Path:
    """The settings file, and the user's own prompt packs."""
    return platformdirs.user_config_path("workings")


def cache_folder() -> Path:
    """Model files, and whatever else can be made again."""
    return platformdirs.user_cache_path("workings")
