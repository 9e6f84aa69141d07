name: github
version: "1.0"
profile: github

models:
  github:
    staging:
      +materialized: view
    marts:
      +materialized: table
