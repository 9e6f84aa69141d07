//! The tennis demo.

use crate::support::Project;

fn demo() -> Project {
    let tennis = Project::empty();
    assert!(tennis.ok("demo tennis .").contains("8 built, 7 passed"));
    tennis
}

#[test]
fn untidy_files_come_out_tidy_however_often_they_are_loaded() {
    let tennis = demo();
    // Each season has 4 draws of 128, 4 of 64, 7 of 32 and one of 8, and each draw one champion.
    let totals = "select sum(wins), sum(titles), sum(majors) from player_records";
    let expected = format!("{},{},{}", 6 * (4 * 127 + 4 * 63 + 7 * 31 + 7), 6 * 16, 6 * 4);
    for command in ["run -s players_named", "job run hourly"] {
        tennis.ok(command);
        assert_eq!(tennis.rows(totals), expected);
    }
    assert_eq!(
        tennis.rows(
            "select dob, birth_date, birth_year, s.name_full from raw.players join stg_players s \
             using (player_id) where player_id in (900201, 900202) order by player_id"
        ),
        "19130000,,1913,Synthetic Player 201 | ,,,Synthetic Player 202"
    );
    let text_seeds =
        "select distinct loser_seed from raw.matches where loser_seed > '9' order by 1";
    assert_eq!(tennis.rows(text_seeds), "Q | WC");
    let mistaken = tennis.run("backfill -s atp.matches+ --from 1 --to 2");
    assert!((mistaken.stdout + &mistaken.stderr).contains("did you mean `source:atp.matches`?"));
    assert_eq!(tennis.rows("select min(started_on) from stg_matches"), "2019-01-08");
}

#[test]
#[ignore = "needs Python with duckdb and pandas"]
fn its_python_data_frame_model_builds_once_it_is_enabled() {
    let python = std::env::var("DABBLE_TEST_PYTHON").expect("DABBLE_TEST_PYTHON is set");
    let tennis = demo().with_env("DABBLE_PYTHON", &python);
    tennis.edit("models/marts/marts.yml", "enabled: false", "enabled: true");
    tennis.ok("run -s player_ratings");
    // A match moves points from one player to another.
    assert_eq!(
        tennis.rows("select round(avg(elo)), max(elo) > 1700 from player_ratings"),
        "1500.0,true"
    );
}
