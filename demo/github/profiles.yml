github:
  target: dev
  outputs:
    dev:
      type: duckdb
      path: github.duckdb
