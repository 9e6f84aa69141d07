-- In place of a version, a clone can name a time:
-- at_timestamp="'2025-01-31 15:00:00'".
{{ config(materialized='clone', source='orders', at_version=1) }}
