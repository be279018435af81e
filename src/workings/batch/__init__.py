"""Many questions, resumably: in this process, on a Ray cluster or through a vendor's batch API."""

from workings.batch.answering import BatchSummary, run_batch

__all__ = ["BatchSummary", "run_batch"]
