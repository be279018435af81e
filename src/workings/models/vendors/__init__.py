"""One wire format a module. Each imports its SDK, so none is imported before its first call."""
