"""Running a job once confined: the program, its answer, its trace and its files."""
