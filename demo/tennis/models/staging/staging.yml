models:
  - name: stg_players
    description: One row for each player.
    columns:
      - name: player_id
        data_tests: [unique, not_null]
      - name: birth_date
        description: Empty where the file has no date, or only a year such as `19130000`.

  - name: stg_matches
    description: One row for each match.
    columns:
      - name: started_on
        description: The first day of the **tournament**, not of the match.
        data_tests: [not_null]
      - name: level_code
        data_tests:
          - relationships:
              arguments: {to: ref('tournament_levels'), field: level_code}
      - name: winner_id
        data_tests:
          - relationships:
              arguments: {to: ref('stg_players'), field: player_id}
      - name: winner_seed
        description: Empty for an unseeded player, and where the file has text such as `WC`.
