tours:
  - name: lakehouse
    title: Streams, dynamic tables, clones and time travel
    leave_out: [lakehouse.duckdb, target]
    steps:
      - title: The first day
        say: >
          A shop's orders, all synthetic, move on by a day with each build. A stream, a dynamic table
          and a clone follow them, on plain DuckDB.
        do:
          - select: orders
          - press: [taller, taller]
          - build: "*"

      - title: A stream
        say: >
          A day passes: new orders arrive, and yesterday's are shipped. The stream hands each change
          to the audit model exactly once, as it was before and after.
        do:
          - select: order_audit
          - build: "*"
          - query: |
              select version, change, order_id, status
              from {{ ref('order_audit') }}
              order by order_id, version, change desc
          - press: results

      - title: A dynamic table
        say: >
          Revenue by region is declared with a refresh interval. Since only new rows mattered to it,
          it was refreshed from those alone.
        do:
          - select: revenue_by_region

      - title: The same result, always
        say: >
          On the third day some orders are deleted. New rows alone would now give the wrong result, so
          the table is recomputed, and says why.
        do:
          - build: "*"

      - title: A clone
        say: One line makes a clone of the orders as they were at their first version.
        do:
          - select: first_day
          - open: {file: models/first_day.sql, at: "at_version=1"}
          - press: rows

      - title: Then and now
        say: A clone is a model like any other, so plain SQL can set the first day beside today.
        do:
          - select: then_and_now

      - title: Time travel
        say: Each version of the orders is kept, to view, to compare with today, or to restore.
        do:
          - select: orders
          - press: versions
