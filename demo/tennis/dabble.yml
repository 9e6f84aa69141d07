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
        say: >
          One file of matches for each season, and one of players. They come from a stand-in on this
          machine, and every player and result is synthetic.
        do:
          - select: atp.matches
          - open: {file: sources/atp.yml, at: "atp_matches_{year}.csv"}
          - press: zoom

      - title: One graph
        say: >
          The files are fetched and typed, a script runs, and models are built and tested, each as
          soon as what it needs is there.
        do:
          - select: player_records
          - press: zoom
          - build: "*"

      - title: A script
        say: >
          Not all work is a select. This script adds name_full to a loaded table, in one transaction,
          and whatever reads that table waits for it.
        do:
          - filter: +stg_players
          - select: players_named
          - query: select player_id, name_first, name_last, name_full from {{ ref('players_named') }}
          - open: scripts/name_players.sql
          - press: [rows, end]

      - title: Untidy values
        say: >
          Real files are untidy. Where only the year of birth is known, the file says 19130000 or the
          like. The staging model keeps the year, and gives no date.
        do:
          - select: stg_players
          - open: {file: models/staging/stg_players.sql, at: "try_strptime(left(dob, 8), '%Y%m%d')"}
          - press: [rows, where]
          - type: birth_year < 1960
          - press: [confirm, end]

      - title: The mart
        say: Wins and titles over six seasons, from both files and a seed.
        do:
          - select: player_records
          - press: [rows, zoom]

      - title: Where does that come from?
        say: Any column can be followed back, through every model, to the columns of the files.
        do:
          - filter: +stg_matches tournament_levels player_records
          - select: player_records.majors
          - press: lineage

      - title: Every hour
        say: >
          The hourly job in dabble.yml does all of it again. Here it runs once, and its timeline is
          kept with every other run.
        do:
          - press: [run-job, choose, zoom]
