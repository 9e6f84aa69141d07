lakehouse:
  target: dev
  outputs:
    dev:
      type: duckdb
      path: lakehouse.duckdb
