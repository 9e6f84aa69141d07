name: shop
version: "1.0"
profile: shop

seeds:
  shop:
    +schema: raw

models:
  shop:
    staging:
      +materialized: view
    marts:
      +materialized: table
