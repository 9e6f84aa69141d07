name: my_project
version: "1.0"
profile: my_project

models:
  my_project:
    +materialized: table
