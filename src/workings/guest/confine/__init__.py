"""The kernel's confinement of a guest, and the processes that set it up. Linux only."""
