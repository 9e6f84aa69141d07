with results as (
    select winner_id as player_id, true as won, round, level_code
    from {{ ref('stg_matches') }}
    union all
    select loser_id, false, round, level_code
    from {{ ref('stg_matches') }}
)

select
    player_id,
    players.name_full,
    count(*) as matches,
    count(*) filter (where won) as wins,
    round(100 * avg(won::integer), 1) as win_percent,
    count(*) filter (where won and round = 'F') as titles,
    count(*) filter (where won and round = 'F' and levels.is_major) as majors
from results
join {{ ref('stg_players') }} as players using (player_id)
join {{ ref('tournament_levels') }} as levels using (level_code)
group by all
order by wins desc, player_id
