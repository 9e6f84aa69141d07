select
    player_id,
    name_full,
    hand,
    ioc as country,
    -- 19130000 has a year, but is no date.
    try_strptime(left(dob, 8), '%Y%m%d')::date as birth_date,
    try_cast(left(dob, 4) as integer) as birth_year
from {{ ref('players_named') }}
