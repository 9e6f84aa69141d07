models:
  - name: customer_metrics
    description: Every customer, with their orders of every status.
    columns:
      - name: customer_id
        data_tests: [unique, not_null]
      - name: completion_rate
        description: Completed orders, in per cent of all the customer's orders.

  - name: daily_revenue
    description: Completed orders, by day.
    columns:
      - name: order_date
        data_tests: [unique, not_null]

  - name: order_history
    description: Every order ever seen. Each build reads only the last week again.
    columns:
      - name: order_id
        data_tests: [unique]

unit_tests:
  - name: only_completed_orders_count
    model: daily_revenue
    given:
      - input: ref('stg_orders')
        rows:
          - {customer_id: 1, order_date: 2024-01-01, amount: 10.50, status: completed}
          - {customer_id: 1, order_date: 2024-01-01, amount: 4.50, status: completed}
          - {customer_id: 2, order_date: 2024-01-01, amount: 99.00, status: cancelled}
    expect:
      rows:
        - {order_date: 2024-01-01, order_count: 2, daily_revenue: 15.00, unique_customers: 1}
