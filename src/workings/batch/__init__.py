"""Many questions, resumably: in this process, on a Ray cluster or through a vendor's batch API."""

from workings.batch.runner import BatchSummary, run_batch

__all__ = ["BatchSummary", "run_batch"]
