//! What the server's own tables say about relations.

use super::access::{GRANTS, REVOKE_DEFAULTS};
use super::connection::PostgresConnection;
use crate::warehouse::{
    Catalogued, Cell, Column, Connection, Listed, Relation, RelationKind, SqlError, UnboundView,
    quote_literal,
};

pub const RELATIONS: &str = r"pg_class c join pg_namespace n on n.oid = c.relnamespace
    and c.relkind in ('r', 'p', 'f', 'v', 'm')
    and n.nspname <> 'information_schema' and n.nspname not like 'pg\_%'";

/// Two swaps that each hold one table of a view would wait for each other, so they take turns.
const TAKE_TURN: &str = "select pg_advisory_xact_lock(hashtext('dabble'), hashtext('views'))";

type Rows = Vec<Vec<Cell>>;

pub fn ask(connection: &mut PostgresConnection, sql: &str) -> Result<Rows, SqlError> {
    let answer = connection.exchange(sql);
    answer.map(|(table, _)| table.rows).map_err(SqlError::unplaced)
}

/// From a row that starts with the schema, the name and the `relkind`.
fn listed(database: &str, row: &[Cell]) -> Listed {
    let kind = match row[2].to_string().as_str() {
        "v" => RelationKind::View,
        "m" => RelationKind::MaterializedView,
        _ => RelationKind::Table,
    };
    Listed { relation: Relation::new(database, &row[0].to_string(), &row[1].to_string()), kind }
}

/// The id of the relation, or NULL if there is none.
pub fn id_of(relation: &Relation) -> String {
    format!("to_regclass({})::oid", quote_literal(&relation.to_string()))
}

pub fn relations(
    connection: &mut PostgresConnection,
    only: Option<&Relation>,
) -> Result<Vec<Listed>, SqlError> {
    let parts = only.map(|only| only.folded().parts).unwrap_or_default();
    let tests = ["current_database()", "n.nspname", "c.relname"].iter().zip(&parts);
    let tests = tests.filter(|(_, part)| !part.is_empty());
    let tests = tests.map(|(column, part)| format!(" and {column} = {}", quote_literal(part)));
    let tests: String = tests.collect();
    let rows =
        ask(connection, &format!("select nspname, relname, relkind from {RELATIONS}{tests}"))?;
    Ok(rows.iter().map(|row| listed(&connection.database, row)).collect())
}

/// `if not exists` would still take the privilege to create, and fails if another is creating it.
pub fn create_schema(
    connection: &mut PostgresConnection,
    relation: &Relation,
) -> Result<(), SqlError> {
    let schema = Relation { quoted: relation.quoted, ..Relation::new("", relation.schema(), "") };
    let body = format!(
        "begin if to_regnamespace({}) is null then create schema {schema}; end if;
        exception when unique_violation or duplicate_schema then null; end",
        quote_literal(&schema.to_string())
    );
    ask(connection, &format!("do {}", quote_literal(&body))).map(drop)
}

pub fn all(connection: &mut PostgresConnection) -> Result<Vec<Catalogued>, SqlError> {
    let sql = format!(
        "select nspname, relname, relkind, obj_description(c.oid, 'pg_class'),
            attname, format_type(atttypid, atttypmod), col_description(c.oid, attnum)
        from {RELATIONS} join pg_attribute on attrelid = c.oid and attnum > 0 and not attisdropped
        order by nspname, relname, attnum"
    );
    let rows = ask(connection, &sql)?;
    let column = |row: &Vec<Cell>| {
        let column = Column { name: row[4].to_string(), data_type: row[5].to_string() };
        (column, row[6].clone().into_text())
    };
    let relation = |rows: &[Vec<Cell>]| Catalogued {
        listed: listed(&connection.database, &rows[0]),
        comment: rows[0][3].clone().into_text(),
        columns: rows.iter().map(column).collect(),
    };
    Ok(rows.chunk_by(|a, b| a[..2] == b[..2]).map(relation).collect())
}

/// A query for what is bound to `relation`, the nearest first: each view and each foreign key, with
/// the statements that lock and drop it, and those that make it again if `with_definitions`.
fn dependents(relation: &Relation, with_definitions: bool) -> String {
    let id = id_of(relation);
    // A materialized view is filled once it has its owner, so that its query runs as that role.
    let definition = format!(
        "concat(
            format('create %s %s %s as %s%s;', word, name,
                'with (' || array_to_string(c.reloptions, ', ') || ')',
                rtrim(pg_get_viewdef(c.oid), ';'), case c.relkind when 'm' then ' with no data' end),
            format('alter table %s owner to %s;', name, c.relowner::regrole),
            {REVOKE_DEFAULTS},
            case when c.relkind = 'm' and c.relispopulated then format('refresh %s %s;', word, name) end,
            {GRANTS},
            (select string_agg(format('comment on %s is %L;', coalesce('column ' || name || '.'
                || quote_ident(attname), word || ' ' || name), description), '')
            from pg_description left join pg_attribute on (attrelid, attnum) = (objoid, objsubid)
            where objoid = c.oid and classoid = 'pg_class'::regclass),
            (select string_agg(format('alter table %s alter %I set default %s;', name, attname,
                pg_get_expr(adbin, adrelid)), '')
            from pg_attrdef join pg_attribute on (attrelid, attnum) = (adrelid, adnum) where adrelid = c.oid),
            (select string_agg(pg_get_indexdef(indexrelid) || ';', '') from pg_index where indrelid = c.oid),
            (select string_agg(pg_get_triggerdef(oid) || ';', '') from pg_trigger where tgrelid = c.oid),
            (select string_agg(pg_get_ruledef(oid), '') from pg_rewrite
            where ev_class = c.oid and rulename <> '_RETURN'))"
    );
    let definition = if with_definitions { &definition } else { "''" };
    format!(
        "with recursive bound(id, distance) as (
            select {id}, 0
            union
            select r.ev_class, distance + 1 from bound
            join pg_depend d on d.refobjid = id and d.refclassid = 'pg_class'::regclass
                and d.classid = 'pg_rewrite'::regclass
            join pg_rewrite r on r.oid = d.objid and r.rulename = '_RETURN' and r.ev_class <> id
            where distance < 10000
        )
        select nspname, relname, relkind, distance,
            format('alter table %s owner to %s;', name, c.relowner::regrole),
            format('drop %s %s;', word, name), {definition}
        from (select id, max(distance) as distance from bound where id <> {id} group by id) farthest
        join pg_class c on c.oid = id join pg_namespace n on n.oid = c.relnamespace,
        format('%I.%I', nspname, relname) as name,
        concat(case c.relkind when 'm' then 'materialized ' end, 'view') as word
        union all
        select nspname, relname, relkind, 0, '',
            format('alter table %I.%I drop constraint %I;', nspname, relname, conname),
            format('alter table %I.%I add constraint %I %s', nspname, relname, conname,
                pg_get_constraintdef(k.oid))
        from {RELATIONS} join pg_constraint k on k.conrelid = c.oid
        where k.confrelid = {id} and k.conrelid <> k.confrelid and k.conparentid = 0
        order by 4, 1, 2"
    )
}

pub fn unbind(
    connection: &mut PostgresConnection,
    relation: &Relation,
) -> Result<Vec<UnboundView>, SqlError> {
    let listing = dependents(relation, false);
    if ask(connection, &listing)?.is_empty() {
        return Ok(Vec::new());
    }
    // Giving a view to its own owner locks it, so that it cannot change once it has been read.
    let found = ask(connection, &format!("{TAKE_TURN}; {listing}"))?;
    let locks: String = found.iter().rev().map(|row| row[4].to_string()).collect();
    let found = ask(connection, &(locks + &dependents(relation, true)))?;
    let drops: String = found.iter().rev().map(|row| row[5].to_string()).collect();
    connection.execute(&drops)?;
    let unbound = |row: &Vec<Cell>| UnboundView {
        relation: listed(&connection.database, row).relation,
        definition: row[6].to_string(),
    };
    Ok(found.iter().map(unbound).collect())
}
