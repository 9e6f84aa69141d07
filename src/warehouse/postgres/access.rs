//! Who may do what: grants and row-level security, as the statements that set them again.

use super::catalog::{RELATIONS, ask, id_of};
use super::connection::PostgresConnection;
use crate::warehouse::{Cell, Relation, SqlError, quote_literal};

/// The statements that repeat the grants on the relation `c`, and on those columns that it still
/// has.
pub const GRANTS: &str = "(
    select string_agg(case scope.columns when '' then statement else format('do %L;',
        format('begin %s exception when undefined_column then null; end', statement)) end, '')
    from (
        select '' as columns, c.relacl as acl
        union all
        select format(' (%I)', attname), attacl from pg_attribute
        where attrelid = c.oid and not attisdropped
    ) scope, aclexplode(scope.acl) a,
    format('grant %s%s on %I.%I to %s%s;', a.privilege_type, scope.columns, n.nspname, c.relname,
        case a.grantee when 0 then 'public' else a.grantee::regrole::text end,
        case when a.is_grantable then ' with grant option' end) as statement
    where a.grantee <> c.relowner)";

/// The statement that takes from a new `c` what its maker's default privileges have given to
/// others.
pub const REVOKE_DEFAULTS: &str = "format('do %L;', format($body$
    declare holder text; target regclass := %L;
    begin
        for holder in
            select distinct case grantee when 0 then 'public' else grantee::regrole::text end
            from pg_class, aclexplode(relacl) where oid = target and grantee <> relowner
        loop execute concat('revoke all on ', target, ' from ', holder);
        end loop;
    end$body$, format('%I.%I', n.nspname, c.relname)))";

const ROW_SECURITY: &str = "concat(
    case when c.relrowsecurity
        then format('alter table %I.%I enable row level security;', n.nspname, c.relname) end,
    case when c.relforcerowsecurity
        then format('alter table %I.%I force row level security;', n.nspname, c.relname) end,
    (select string_agg(format('create policy %I on %I.%I as %s for %s to %s %s %s;',
        policyname, schemaname, tablename, permissive, cmd,
        (select string_agg(quote_ident(holder), ', ') from unnest(roles) holder),
        'using (' || qual || ')', 'with check (' || with_check || ')'), '')
    from pg_policies where (schemaname, tablename) = (n.nspname, c.relname)))";

/// Such as `security_invoker`. They mean nothing to a table that takes the view's place.
const VIEW_OPTIONS: &str = "case when c.relkind = 'v' and c.reloptions is not null then
    format('do %L;', format('begin alter view %I.%I set (%s);
        exception when wrong_object_type then null; end',
        n.nspname, c.relname, array_to_string(c.reloptions, ', '))) end";

/// Grants alone would show a reader the rows that a policy had kept from them.
pub fn of(connection: &mut PostgresConnection, relation: &Relation) -> Result<String, SqlError> {
    let id = id_of(relation);
    let sql = format!(
        "select {GRANTS}, {ROW_SECURITY}, {VIEW_OPTIONS} from {RELATIONS} where c.oid = {id}"
    );
    Ok(ask(connection, &sql)?.into_iter().flatten().filter_map(Cell::into_text).collect())
}

pub fn obstacle(
    connection: &mut PostgresConnection,
    schema: &str,
) -> Result<Option<String>, SqlError> {
    let sql = format!(
        "select case
            when n.oid is null then case when not has_database_privilege(current_database(), 'create')
                then format('the schema %I does not exist, and %I may not create it', name, current_user) end
            when not (has_schema_privilege(n.oid, 'usage') and has_schema_privilege(n.oid, 'create'))
                then format('%I lacks USAGE or CREATE on the schema %I', current_user, name) end
        from (values ({})) wanted (name) left join pg_namespace n on nspname = name",
        quote_literal(schema)
    );
    Ok(ask(connection, &sql)?.into_iter().flatten().find_map(Cell::into_text))
}
