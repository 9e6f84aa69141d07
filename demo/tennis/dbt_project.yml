name: tennis
version: "1.0"
profile: tennis

models:
  tennis:
    staging:
      +materialized: view
    marts:
      +materialized: table
