"""Many questions, resumably."""
