models:
  - name: stg_orders
    description: One row for each order, typed and trimmed.
    columns:
      - name: order_id
        data_tests: [unique, not_null]
      - name: customer_id
        data_tests:
          - not_null
          - relationships:
              name: orders_have_customers
              arguments: {to: ref('stg_customers'), field: customer_id}
      - name: status
        data_tests:
          - accepted_values:
              name: order_status_is_known
              arguments: {values: [completed, pending, cancelled, refunded]}

  - name: stg_customers
    description: One row for each customer, typed and trimmed.
    columns:
      - name: customer_id
        data_tests: [unique, not_null]
      - name: region
        data_tests:
          - accepted_values:
              name: region_is_known
              arguments: {values: [north, south, east, west]}
