select
    customer_id,
    trim(customer_name) as customer_name,
    lower(trim(region)) as region,
    cast(signup_date as date) as signup_date
from {{ ref('raw_customers') }}
where customer_id is not null
