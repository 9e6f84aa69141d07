with totals as (
    select
        customer_id,
        count(*) as total_orders,
        sum(amount) as total_spent,
        {{ rounded('avg(amount)', 2) }} as avg_order_value,
        min(order_date) as first_order,
        max(order_date) as last_order,
        count(*) filter (where status = 'completed') as completed_orders
    from {{ ref('stg_orders') }}
    group by customer_id
)

select
    customer_id,
    customer_name,
    region,
    coalesce(total_orders, 0) as total_orders,
    coalesce(total_spent, 0.00) as total_spent,
    avg_order_value,
    first_order,
    last_order,
    coalesce(completed_orders, 0) as completed_orders,
    {{ percent('completed_orders', 'total_orders') }} as completion_rate
from {{ ref('stg_customers') }}
left join totals using (customer_id)
order by total_spent desc
