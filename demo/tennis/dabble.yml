assets:
  - name: players_named
    description: Adds `name_full` to the loaded players.
    deps: [players]
    sql: scripts/name_players.sql
    produces: raw.players

jobs:
  - name: hourly
    select: "*"
    schedule: {cron: "0 * * * *"}
    retries: 1

tours:
  - name: tennis
    title: Untidy CSV files by URL, a script and an hourly job
    leave_out: [tennis.duckdb, target]
    steps:
      - title: Files by URL
        say: One file of matches for each season and one of players, all synthetic, are fetched and built on.
        do:
          - build: "*"
          - select: atp.matches

      - title: A script
        say: This step is not a select. It adds a column to a loaded table, in one transaction, and what reads that table waits for it.
        do:
          - select: players_named

      - title: Untidy values
        say: Birth dates such as 19130000 keep their year, and give no date.
        do:
          - select: stg_players

      - title: The mart
        say: Wins and titles over six seasons. The hourly job in dabble.yml keeps all of this current.
        do:
          - select: player_records
