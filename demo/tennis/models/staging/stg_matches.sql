select
    year as season,
    tourney_id,
    tourney_name,
    tourney_level as level_code,
    surface,
    strptime(tourney_date, '%Y%m%d')::date as started_on,
    match_num,
    round,
    winner_id,
    -- A seed such as WC says how the player got in, not where they stood.
    try_cast(winner_seed as integer) as winner_seed,
    loser_id,
    try_cast(loser_seed as integer) as loser_seed,
    score,
    minutes
from {{ source('atp', 'matches') }}
