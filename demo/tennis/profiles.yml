tennis:
  target: dev
  outputs:
    dev:
      type: duckdb
      path: tennis.duckdb
