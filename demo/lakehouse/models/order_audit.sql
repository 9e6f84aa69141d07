-- Each build appends the changes since the last, each exactly once.
{{ config(materialized='incremental') }}

select
    __commit_version as version,
    __change_type as change,
    order_id,
    status,
    amount,
    __commit_timestamp as seen_at
from {{ source('shop', 'order_changes') }}
