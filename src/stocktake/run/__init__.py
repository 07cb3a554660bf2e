"""The pipeline that every run goes through, its report, and the runs that a person makes."""
