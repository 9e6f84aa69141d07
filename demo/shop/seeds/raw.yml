seeds:
  - name: raw_orders
    description: Synthetic orders, one an hour from January 2024.
  - name: raw_customers
    description: Synthetic customers.
