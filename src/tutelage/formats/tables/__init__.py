"""Tables in any container: separated values, xlsx, Parquet, JSON and frames."""
