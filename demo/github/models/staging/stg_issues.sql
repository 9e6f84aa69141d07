select
    id as issue_id,
    repo,
    number as issue_number,
    title,
    state,
    user__login as user_login,
    comments,
    created_at,
    updated_at,
    closed_at
from {{ source('github', 'issues') }}
-- GitHub lists pull requests among issues.
where pull_request__url is null
