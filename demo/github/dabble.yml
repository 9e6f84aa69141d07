jobs:
  - name: hourly
    schedule: {cron: "0 * * * *", timezone: Europe/Berlin}
    retries: 1
    # With no address, nothing is sent.
    on_failure: {webhook: "{{ env_var('ALERT_URL', '') }}"}
    steps:
      - {name: load, run: ingest, timeout: 20m,
         retries: 3, retry_delay: 2s}
      - {name: staging, run: run --select staging, retries: 2}
      - {name: marts, run: run --select marts, retries: 2}
      - {name: test, run: test, retries: 1}
      - {name: verify, query: "select count(*) > 0 as ok from {{ ref('mart_repo_summary') }}"}
      - {name: publish, command: sh publish.sh}

tours:
  - name: github
    title: From an API to an hourly schedule
    leave_out: [github.duckdb, .dabble-demo-*, target]
    steps:
      - title: An API, declared
        say: >
          One short file is the whole connector: endpoints, a cursor and a merge key. The API is
          a stand-in for GitHub on this machine, with synthetic data. Nothing is loaded yet.
        do:
          - select: github.issues
          - open: {file: sources/github.yml, at: "- name: issues"}
          - press: zoom

      - title: The API loads
        say: >
          dabble pages through the API, works out the types, and unpacks nested JSON into columns
          and child tables. Rows and cursor are committed together.
        do:
          - build: source:github.issues
          - select: github.issues.user__login
          - press: [freeze, zoom]

      - title: The graph builds
        say: >
          The models are plain dbt. They are in one graph with the loads, and each is built as soon
          as its parents are.
        do:
          - build: resource_type:model --exclude resource_type:test
          - select: mart_repo_summary
          - press: [results, taller, taller, graph]

      - title: The tests pass
        say: These are dbt's own tests, unchanged. All 13 pass, in the time shown at the top right.
        do:
          - press: reset-layout
          - select: stg_issues
          - test: "*"

      - title: Edit a model, see the diff
        say: >
          The score now gives less weight to the number of issues. Saving rebuilds the model, tests
          it, and shows exactly which values changed.
        do:
          - edit:
              file: models/marts/mart_repo_summary.sql
              replace: total_issues * 0.5
              with: total_issues * 0.3
          - press: diff

      - title: The source gains a field
        say: >
          Three days pass, and each load fetches only what is new. The API has begun to send a
          priority, and the table has gained that column by itself.
        do:
          - select: github.issues
          - press: [advance, advance, advance]
          - query: |
              select number, title, state, priority
              from {{ source('github', 'issues') }}
              where priority is not null
          - press: [results, taller, taller, taller]

      - title: Bad data turns a test red
        say: >
          The next day brings an issue with no author. A test catches it, and the marts downstream
          keep yesterday's good rows.
        do:
          - press: [reset-layout, deleted-user]
          - select: stg_issues
          - build: source:github.issues+
          - press: tests

      - title: The rows that fail
        say: One key shows the row that fails the test, beside the SQL that made it. Its user_login is null.
        do:
          - open: {file: models/staging/stg_issues.sql, at: user__login as user_login}
          - press: [tests, failing-rows, right, right, right, right, right]

      - title: Trace it to the record
        say: >
          One more key follows that null upstream, to the record that was loaded. The author had
          deleted their account, so the API sent no user.
        do:
          - press: trace

      - title: Fix it
        say: >
          GitHub shows such authors as "ghost", so we do too. On saving, the tests go green and the
          marts catch up.
        do:
          - edit:
              file: models/staging/stg_issues.sql
              replace: user__login as user_login
              with: coalesce(user__login, 'ghost') as user_login
          - press: tests

      - title: A retry survives an outage
        say: >
          Now the API goes down, just as the hourly job starts. Watch the load: after each failure
          it waits a little longer and tries again. Once the API is back, the job carries on.
        do:
          - press: [results, zoom, outage, run-job, choose]

      - title: Every hour
        say: >
          The schedule is one line of the same project. On a server, dabble schedule runs it, and
          every run is kept. Loads, models, tests and jobs: one binary.
        do:
          - select: mart_repo_summary
          - press: [runs, run-close]
          - open: {file: dabble.yml, at: "cron: \"0 * * * *\", timezone: Europe/Berlin"}
