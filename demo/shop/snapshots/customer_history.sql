{% snapshot customer_history %}
{{ config(unique_key='customer_id', strategy='check', check_cols=['region']) }}

select customer_id, customer_name, region
from {{ ref('stg_customers') }}

{% endsnapshot %}
