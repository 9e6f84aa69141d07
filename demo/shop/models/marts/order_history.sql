{{ config(materialized='incremental', unique_key='order_id') }}

select order_id, customer_id, order_date, amount, status
from {{ ref('stg_orders') }}

{% if is_incremental() %}
-- An order may still change during its first week.
where order_date >= (select coalesce(max(order_date) - interval '7' day, date '1900-01-01') from {{ this }})
{% endif %}
