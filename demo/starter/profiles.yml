my_project:
  target: dev
  outputs:
    dev:
      type: duckdb
      path: my_project.duckdb
