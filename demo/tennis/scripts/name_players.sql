-- Safe to run again: the column is added only once.
alter table {{ this }} add column if not exists name_full text;

update {{ this }}
set name_full = nullif(concat_ws(' ', name_first, name_last), '');
