"""Row accounting for pandas: watches a program's own calls, and changes none of their results."""

from .watcher import watch_frames

__all__ = ["watch_frames"]
