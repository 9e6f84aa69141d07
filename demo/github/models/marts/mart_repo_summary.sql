with activity as (
    select
        repo,
        count(*) as total_issues,
        avg(case when state = 'closed' then 1 else 0 end)
            as close_rate,
        avg(comments) as comments_per_issue
    from {{ ref('stg_issues') }}
    group by repo
),

joined as (
    select
        repo,
        stars,
        forks,
        coalesce(total_issues, 0) as total_issues,
        coalesce(close_rate, 0) as close_rate,
        coalesce(comments_per_issue, 0) as comments_per_issue
    from {{ ref('stg_repositories') }}
    left join activity using (repo)
)

select
    repo,
    stars,
    forks,
    total_issues,
    {{ rounded('close_rate', 3) }} as close_rate,
    {{ rounded('comments_per_issue', 2) }} as comments_per_issue,
    {{ rounded('least(100, total_issues * 0.5 + close_rate * 30
        + comments_per_issue * 1.5)', 1) }} as activity_score
from joined
order by activity_score desc, repo
