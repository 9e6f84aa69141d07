name: github
schema: raw

client:
  base_url: demo://github   # synthetic data; for the real thing: https://api.github.com
  auth: {type: bearer, token: "{{ env_var('GITHUB_TOKEN', '') }}"}
  headers: {Accept: application/vnd.github+json, X-GitHub-Api-Version: "2022-11-28"}
  paginator: header_link

resource_defaults:
  for_each: {repo: [dlt-hub/dlt, dbt-labs/dbt-core, duckdb/duckdb]}
  freshness: {warn_after: {count: 1, period: day}}

resources:
  - name: issues
    endpoint:
      path: repos/{repo}/issues
      # Newest first: an edit meanwhile waits for the next load.
      params: {state: all, sort: updated, direction: desc,
               per_page: 100, since: "{incremental.start_value}"}
    incremental: {cursor_path: updated_at, initial_value: "2024-01-01T00:00:00Z"}
    write_disposition: merge
    primary_key: id
    # The models read these even if no issue has them yet.
    columns:
      closed_at: {data_type: timestamp}
      pull_request__url: {data_type: text}

  - name: repositories
    endpoint: repos/{repo}
    write_disposition: replace
