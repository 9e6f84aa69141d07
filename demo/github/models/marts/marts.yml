models:
  - name: mart_repo_summary
    description: One row for each repository, with an activity score from 0 to 100.
    columns:
      - name: repo
        data_tests: [unique, not_null]
      - name: activity_score
        data_tests: [not_null]

  - name: mart_user_activity
    description: One row for each user who has opened an issue.
    columns:
      - name: user_login
        data_tests: [unique, not_null]
