//! What people add to a table after it is built, as the statements that add it to its successor.

use super::catalog::{ask, id_of};
use super::connection::PostgresConnection;
use crate::warehouse::{Cell, Relation, SqlError, quote_literal};

/// A query for a relation's keys, checks, indexes, triggers and publications. Two of one `name`, or
/// of one `shape`, are the same thing. One that `goes_with_columns` does so under `drop column` too.
fn fittings(relation: &Relation) -> String {
    let (id, table) = (id_of(relation), quote_literal(&relation.to_string()));
    format!(
        "select 1 as place, tableoid as class, oid as id, conname::text as name,
            case contype when 'p' then 'primary key' else pg_get_constraintdef(oid) end as shape,
            format('alter table %s add constraint %I %s', {table}, conname,
                pg_get_constraintdef(oid)) as statement,
            true as goes_with_columns
        from pg_constraint where conrelid = {id} and contype in ('p', 'u', 'x', 'c')
        union all
        select 2, c.tableoid, c.oid, relname, concat(indisunique, substring(spelt from ' USING .*')),
            regexp_replace(spelt, ' ON ONLY ', ' ON '), true
        from pg_index join pg_class c on c.oid = indexrelid, pg_get_indexdef(indexrelid) as spelt
        where indrelid = {id} and indisvalid
            and not exists (select from pg_constraint where (conrelid, conindid) = (indrelid, c.oid)
                and contype <> 'f')
        union all
        select 3, tableoid, oid, 'trigger ' || tgname, null,
            format('%s; alter table %s %s trigger %I', pg_get_triggerdef(oid), {table},
                case tgenabled when 'D' then 'disable' when 'R' then 'enable replica'
                    when 'A' then 'enable always' else 'enable' end, tgname), false
        from pg_trigger where tgrelid = {id} and not tgisinternal
        union all
        select 4, i.tableoid, i.oid, 'replica identity', null,
            format('alter table %s replica identity %s', {table},
                coalesce('using index ' || quote_ident(i.relname), 'full')), false
        from pg_class c left join pg_index on indrelid = c.oid and indisreplident
            left join pg_class i on i.oid = indexrelid
        where c.oid = {id} and (c.relreplident = 'f' or indisreplident)
        union all
        select 5, r.tableoid, r.oid, 'publication ' || p.pubname, null,
            format('alter publication %I add table %s %s %s', p.pubname, {table},
                (select '(' || string_agg(quote_ident(listed), ', ') || ')'
                from jsonb_array_elements_text(shown -> 'attnames') as listed
                where to_jsonb(r) ->> 'prattrs' is not null),
                'where (' || (shown ->> 'rowfilter') || ')'), false
        from pg_publication_rel r join pg_publication p on p.oid = prpubid
            left join lateral (select to_jsonb(t) as shown from pg_publication_tables t
                where t.pubname = p.pubname
                    and to_regclass(format('%I.%I', schemaname, tablename)) = prrelid) t on true
        where prrelid = {id}"
    )
}

pub fn of(connection: &mut PostgresConnection, relation: &Relation) -> Result<String, SqlError> {
    let (id, fittings) = (id_of(relation), fittings(relation));
    // What came in the table's own transaction is its model's, which now decides for itself.
    let added = format!(
        "select name, coalesce(shape, ''), statement, goes_with_columns, c.oid
        from ({fittings}) as fitting, pg_class c
        where c.oid = {id} and c.relkind <> 'v' and not exists (
            select from pg_depend its, pg_depend own
            where (its.classid, its.objid) = (class, id) and its.xmin = own.xmin
                and (own.classid, own.objid) = ('pg_type'::regclass, c.reltype))
        order by place, name"
    );
    let adding = |row: Vec<Cell>| {
        let [name, shape, statement, goes_with_columns, old] =
            [0, 1, 2, 3, 4].map(|at| quote_literal(&row[at].to_string()));
        // A block that catches errors is a transaction of its own, so what it adds is carried again.
        let body = format!(
            "begin
                if exists (select from pg_class where oid = {id} and oid <> {old} and relkind <> 'v')
                    and not exists (select from ({fittings}) f where name = {name} or shape = {shape})
                then execute {statement}; end if;
            exception when undefined_column then if not {goes_with_columns}::bool then raise; end if;
            end"
        );
        format!("do {};", quote_literal(&body))
    };
    Ok(ask(connection, &added)?.into_iter().map(adding).collect())
}
