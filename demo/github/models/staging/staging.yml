models:
  - name: stg_issues
    description: One row for each issue. Pull requests are left out.
    columns:
      - name: issue_id
        data_tests: [unique, not_null]
      - name: repo
        data_tests:
          - relationships:
              name: issues_have_repositories
              arguments: {to: ref('stg_repositories'), field: repo}
      - name: state
        data_tests:
          - accepted_values:
              name: issue_state_is_known
              arguments: {values: [open, closed]}
      - name: user_login
        data_tests: [not_null]

  - name: stg_repositories
    description: One row for each repository.
    columns:
      - name: repository_id
        data_tests: [unique, not_null]
