"""Reading users' files into typed tables, and handing those to programs."""
