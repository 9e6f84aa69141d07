from collections import defaultdict
from typing import Any

import pandas as pd

# The most that one match can move a rating.
STEP = 32


def model(dbt: Any, session: Any) -> pd.DataFrame:
    matches = dbt.ref("stg_matches").df().sort_values(["started_on", "tourney_id", "match_num"])
    players = dbt.ref("stg_players").df()[["player_id", "name_full"]]

    ratings: dict[int, float] = defaultdict(lambda: 1500.0)
    for winner, loser in zip(matches["winner_id"], matches["loser_id"]):
        surprise = 1 / (1 + 10 ** ((ratings[winner] - ratings[loser]) / 400))
        ratings[winner] += STEP * surprise
        ratings[loser] -= STEP * surprise

    rated = pd.DataFrame({"player_id": list(ratings), "elo": list(map(round, ratings.values()))})
    return rated.merge(players, on="player_id").sort_values("elo", ascending=False)
