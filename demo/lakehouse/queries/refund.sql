update {{ ref('orders') }} set status = 'refunded', amount = 0 where order_id = 1
