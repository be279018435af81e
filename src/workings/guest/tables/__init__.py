"""Tables as programs and queries see them. Exported scripts import these modules by name."""
