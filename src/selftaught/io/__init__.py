"""Images, tables and arrays in; tables and atomic files out. Knows no estimator."""
