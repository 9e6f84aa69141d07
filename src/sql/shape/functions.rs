//! The built-in functions whose result follows from their arguments alone, on every engine that
//! has them. Any other might read the clock, a file or a table.

/// These give one value for each row. Words that merely stand before a bracket are here too.
const ROW_WISE: &str = "
    abs acos all and any array array_contains array_join array_length array_position
    array_to_string as ascii asin atan atan2 between bit_length btrim by cardinality case cast
    cbrt ceil ceiling char char_length character character_length chr coalesce concat concat_ws
    contains cos cot date date_add date_diff date_format date_parse date_part date_sub date_trunc
    datediff datepart datetrunc day day_of_month day_of_week day_of_year dayname dayofmonth
    dayofweek dayofyear decimal degrees distinct element_at else ends_with epoch epoch_ms exclude
    exp extract filter floor format format_datetime from from_unixtime greatest hash hex hour if
    ifnull ilike in initcap instr interval is isfinite isnan isodow isoyear json_array_length
    json_extract json_extract_path_text json_extract_scalar json_extract_string json_format
    json_parse json_value jsonb_array_length jsonb_extract_path_text last_day lcase least left len
    length levenshtein like list_contains list_extract list_value ln log log10 log2 lower lpad
    ltrim make_date make_time make_timestamp materialized md5 minute mod month monthname not
    nullif numeric octet_length or overlay pi position pow power printf quarter radians
    regexp_extract regexp_full_match regexp_like regexp_replace rename repeat replace reverse
    right round row rpad rtrim second select sha1 sha256 sign sin some split split_part sqrt
    starts_with str_split strftime string_split string_to_array strip_accents strpos strptime
    struct struct_extract struct_pack substr substring tan then time time_bucket timestamp
    timezone to_char to_date to_days to_hex to_hours to_json to_minutes to_number to_timestamp
    to_unixtime to_utf8 translate trim trunc truncate try try_cast try_strptime typeof ucase upper
    varchar varying week weekofyear when where width_bucket year yearweek";

/// These look at several rows, or give several.
const ACROSS_ROWS: &str = "
    any_value approx_count_distinct approx_distinct approx_percentile approx_quantile arbitrary
    arg_max arg_min array_agg avg bit_and bit_or bit_xor bool_and bool_or columns corr count
    count_if count_star countif covar_pop covar_samp cube cume_dist dense_rank every except exists
    first first_value generate_series group grouping having histogram intersect join json_agg
    jsonb_agg lag last last_value lateral lead list listagg max max_by mean median min min_by mode
    nth_value ntile on over percent_rank percentile_cont percentile_disc product qualify quantile
    quantile_cont quantile_disc range rank regexp_matches rollup row_number sequence sets stddev
    stddev_pop stddev_samp string_agg sum union unnest using values var_pop var_samp variance";

/// Values that change by themselves, and are written without brackets.
#[rustfmt::skip]
pub const UNSTEADY: [&str; 15] = [
    "current_date", "current_time", "current_timestamp", "localtime", "localtimestamp",
    "current_user", "current_role", "current_schema", "current_catalog", "session_user",
    "tablesample", "'now'", "'today'", "'tomorrow'", "'yesterday'",
];

fn is_among(list: &str, name: &str) -> bool {
    list.split_ascii_whitespace().any(|known| known.eq_ignore_ascii_case(name))
}

pub fn is_row_wise(name: &str) -> bool {
    is_among(ROW_WISE, name)
}

pub fn is_steady(name: &str) -> bool {
    is_row_wise(name) || is_among(ACROSS_ROWS, name)
}
