"""Runs untrusted Python, confined by the kernel, a container, WebAssembly, Monty or a microVM."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
