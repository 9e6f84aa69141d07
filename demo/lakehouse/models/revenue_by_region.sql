{{ config(materialized='dynamic_table', refresh_interval='10 SECOND') }}

select
    region,
    count(*) as orders,
    sum(amount) as revenue,
    max(amount) as largest
from {{ ref('orders') }}
group by region
