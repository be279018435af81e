"""What every other package shares: values, records, events, errors and the Protocols."""
