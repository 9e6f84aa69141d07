select
    order_id,
    customer_id,
    cast(order_date as date) as order_date,
    cast(amount as decimal(10, 2)) as amount,
    lower(trim(status)) as status
from {{ ref('raw_orders') }}
where order_id is not null
