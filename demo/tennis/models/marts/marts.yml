models:
  - name: player_records
    description: Each player's wins and titles over all seasons.
    columns:
      - name: player_id
        data_tests: [unique, not_null]
      - name: majors
        description: Grand Slam finals won.

  - name: season_summary
    description: Each season by the level of its tournaments.
    columns:
      - name: upsets
        description: Matches in which a seed lost to a lower seed, or to an unseeded player.

  - name: player_ratings
    description: Elo ratings, which depend on the order of the matches and so are easier in Python.
    config:
      enabled: false   # needs Python, with duckdb and pandas
