select
    product,
    count(*) as sales,
    sum(amount) as revenue
from {{ ref('sample_sales') }}
group by product
