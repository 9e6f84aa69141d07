-- Safe to run again: the column is added once, and filled afresh each time.
alter table {{ this }} add column if not exists name_full text;

update {{ this }}
set name_full = nullif(concat_ws(' ', name_first, name_last), '');
