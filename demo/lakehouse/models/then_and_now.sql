{{ config(materialized='view') }}

with earlier as (
    select region, count(*) as orders, sum(amount) as revenue
    from {{ ref('first_day') }}
    group by region
)

select
    today.region,
    earlier.orders as orders_then,
    today.orders as orders_now,
    earlier.revenue as revenue_then,
    today.revenue as revenue_now,
    today.revenue - earlier.revenue as growth
from {{ ref('revenue_by_region') }} as today
left join earlier on earlier.region = today.region
order by growth desc
