name: atp
schema: raw

files:
  # Synthetic data. For the real thing:
  # https://raw.githubusercontent.com/JeffSackmann/tennis_atp/master
  base_path: demo://tennis

resource_defaults:
  write_disposition: replace
  freshness:
    warn_after: {count: 2, period: hour}
    error_after: {count: 1, period: day}

resources:
  - name: matches
    for_each: {year: [2019, 2020, 2021, 2022, 2023, 2024]}
    path: atp_matches_{year}.csv
    # These look like numbers, but not all of them are.
    columns:
      tourney_id: {data_type: text}
      tourney_date: {data_type: text}
      winner_seed: {data_type: text}
      loser_seed: {data_type: text}

  - name: players
    path: atp_players.csv
    columns:
      dob: {data_type: text}
