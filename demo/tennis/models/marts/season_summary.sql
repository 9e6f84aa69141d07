select
    season,
    levels.level_name,
    count(distinct tourney_id) as tournaments,
    count(*) as matches,
    round(avg(minutes)) as average_minutes,
    count(*) filter (where loser_seed < coalesce(winner_seed, 99)) as upsets
from {{ ref('stg_matches') }}
join {{ ref('tournament_levels') }} as levels using (level_code)
group by all
order by season, matches desc
