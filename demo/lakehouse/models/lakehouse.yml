sources:
  - name: shop
    tables:
      - name: order_changes
        description: What has changed in orders since a consumer last read it.
        meta:
          stream: {table: orders, key: order_id}

models:
  - name: orders
    description: Synthetic orders, which move on by a day with each build.
    columns:
      - name: order_id
        data_tests: [unique, not_null]
  - name: order_audit
    description: Every change to an order.
    columns:
      - name: change
        data_tests:
          - accepted_values:
              arguments:
                values: [INSERT, UPDATE_BEFORE, UPDATE_AFTER, DELETE]
  - name: revenue_by_region
    description: Refreshed from new orders alone, if it can be.
  - name: first_day
    description: The orders as they were after the first day.
  - name: then_and_now
    description: The first day beside today.
