select
    id as repository_id,
    repo,
    stargazers_count as stars,
    forks_count as forks
from {{ source('github', 'repositories') }}
