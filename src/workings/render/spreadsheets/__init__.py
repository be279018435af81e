"""Results as CSV files and workbooks, in which text never becomes a formula."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
