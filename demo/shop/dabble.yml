tours:
  - name: shop
    title: A plain dbt project, answered at every save
    leave_out: [shop.duckdb, target]
    steps:
      - title: A dbt project
        say: >
          This is an ordinary dbt project: seeds, models, a snapshot and tests, over 5,000 synthetic
          orders. Nothing has been built yet.
        do:
          - select: stg_orders
          - press: zoom

      - title: Build
        say: One key builds the whole graph and runs its tests. The time it took is in the top right corner.
        do:
          - build: "*"
          - filter: +customer_metrics
          - select: customer_metrics

      - title: Profile
        say: Any result can be profiled, column by column. dabble suggests tests that hold today, and one key adds each.
        do:
          - select: customer_metrics
          - press: [profile, zoom, down, down, profile-entry]

      - title: Chart
        say: And any result can be drawn. This is the revenue of each day, straight from the model.
        do:
          - filter: +daily_revenue
          - select: daily_revenue
          - press: [chart, down, zoom]

      - title: Step through a model
        say: A model is not a black box. Each of its CTEs can be run alone, with its rows and its time.
        do:
          - filter: +customer_metrics
          - select: customer_metrics
          - press: next-step

      - title: Change a macro
        say: >
          Percentages need a second decimal. Saving the macro rebuilds only the model that uses
          it, and shows which values changed.
        do:
          - select: customer_metrics
          - edit: {file: macros/percent.sql, replace: "share, 1", with: "share, 2"}
          - press: diff

      - title: Make a typo
        say: >
          A mistake is shown on the line that you wrote, not on compiled SQL. The table that was
          there before stays whole.
        do:
          - filter: +daily_revenue
          - select: daily_revenue
          - edit: {file: models/marts/daily_revenue.sql, replace: sum(amount), with: sum(amont)}

      - title: Break the logic
        say: >
          With the typo fixed, we count cancelled orders as revenue. The SQL is valid, but a unit
          test knows better, and the model is not rebuilt.
        do:
          - edit: {file: models/marts/daily_revenue.sql, replace: sum(amont), with: sum(amount)}
          - edit: {file: models/marts/daily_revenue.sql, replace: "= 'completed'", with: "<> 'pending'"}
          - press: [tests, failing-rows]

      - title: Ask anything
        say: >
          With that put right, a scratch query can read any model. One more key would make it a
          model of its own.
        do:
          - edit: {file: models/marts/daily_revenue.sql, replace: "<> 'pending'", with: "= 'completed'"}
          - query: |
              select region, count(*) as customers, sum(total_spent) as spent
              from {{ ref('customer_metrics') }}
              group by region
              order by spent desc
