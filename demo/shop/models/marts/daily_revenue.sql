select
    order_date,
    count(*) as order_count,
    sum(amount) as daily_revenue,
    count(distinct customer_id) as unique_customers
from {{ ref('stg_orders') }}
where status = 'completed'
group by order_date
order by order_date
