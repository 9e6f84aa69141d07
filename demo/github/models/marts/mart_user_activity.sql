select
    user_login,
    count(*) as issues_opened,
    cast(sum(comments) as bigint) as comments_received,
    max(updated_at) as last_activity_at
from {{ ref('stg_issues') }}
group by user_login
order by issues_opened desc, user_login
