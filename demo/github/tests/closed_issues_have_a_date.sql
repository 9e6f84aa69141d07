select issue_id
from {{ ref('stg_issues') }}
where state = 'closed' and closed_at is null
