-- Stands in for the shop's own system. Each build is a day:
-- 40 orders come in, most of yesterday's are shipped, and on
-- every third day those left waiting are cancelled.
{{ config(
    materialized='incremental',
    incremental_strategy='merge',
    unique_key='order_id',
    time_travel='365d',
    post_hook="delete from {{ this }} where status = 'placed'
        and day < (select max(day) - 1 from {{ this }} having max(day) % 3 = 0)"
) }}

with today as (
    select {% if is_incremental() %} max(day) + 1 as day from {{ this }} {% else %} 1 as day {% endif %}
),

arrivals as (
    select day, cast((day - 1) * 40 + generated_number as integer) as order_id
    from today cross join ({{ dbt.generate_series(40) }}) as numbers
)

select
    order_id,
    day,
    case order_id * order_id % 7 when 0 then 'north' when 1 then 'east' when 2 then 'south' else 'west' end as region,
    cast(order_id * 3719 % 18000 * 0.01 + 12 as decimal(9, 2)) as amount,
    cast('placed' as varchar) as status
from arrivals

{% if is_incremental() %}
union all
select order_id, day, region, amount, 'shipped'
from {{ this }}
where status = 'placed' and order_id % 5 <> 0
{% endif %}
