//! The stand-in behind `demo://tennis`: synthetic seasons of knockout tournaments, as CSV files with
//! the columns of the public ones.

use std::ops::RangeInclusive;

use jiff::ToSpan;
use jiff::civil::date;
use reqwest::Url;
use xxhash_rust::xxh3::xxh3_64;

use crate::server::{Answer, Body};

const SEASONS: RangeInclusive<i16> = 2019..=2024;
const PLAYERS: u64 = 240;
/// The players before these are on tour. The rest are known only by a year of birth, or not at all.
const ACTIVE: u64 = 200;
const FIRST_ID: u64 = 900_001;
/// Each tournament's level, in the order of the season.
const CALENDAR: [&str; 16] =
    ["A", "G", "A", "M", "A", "M", "G", "A", "G", "A", "M", "G", "A", "A", "M", "F"];
const SURFACES: [&str; 4] = ["Hard", "Clay", "Grass", "Hard"];

const PLAYER_COLUMNS: &str = "player_id,name_first,name_last,hand,dob,ioc,height,wikidata_id";
const MATCH_COLUMNS: &str = "tourney_id,tourney_name,surface,draw_size,tourney_level,tourney_date,\
    match_num,winner_id,winner_seed,winner_entry,winner_name,winner_hand,winner_ht,winner_ioc,\
    winner_age,loser_id,loser_seed,loser_entry,loser_name,loser_hand,loser_ht,loser_ioc,loser_age,\
    score,best_of,round,minutes,w_ace,w_df,w_svpt,w_1stIn,w_1stWon,w_2ndWon,w_SvGms,w_bpSaved,\
    w_bpFaced,l_ace,l_df,l_svpt,l_1stIn,l_1stWon,l_2ndWon,l_SvGms,l_bpSaved,l_bpFaced,winner_rank,\
    winner_rank_points,loser_rank,loser_rank_points";

pub fn answer(url: &Url) -> Answer<Body> {
    let year = url.path().strip_prefix("/atp_matches_").and_then(|it| it.strip_suffix(".csv"));
    let year = year.and_then(|year| year.parse().ok()).filter(|year| SEASONS.contains(year));
    let file = year.map(season).or_else(|| (url.path() == "/atp_players.csv").then(players));
    Answer::found("text/csv", file)
}

/// Numbers that look random, and are the same for the same seed.
struct Dice(u64);

impl Dice {
    fn below(&mut self, limit: u64) -> u64 {
        self.0 = xxh3_64(&self.0.to_le_bytes());
        self.0 % limit
    }
}

/// The lower the number, the better the player.
#[derive(Clone, Copy)]
struct Player {
    number: u64,
    hand: char,
    height: u64,
    born: jiff::civil::Date,
}

impl Player {
    fn new(number: u64) -> Self {
        let mut dice = Dice(number);
        let (hand, height) = (if dice.below(7) == 0 { 'L' } else { 'R' }, 172 + dice.below(28));
        Self { number, hand, height, born: date(1986, 1, 1) + (dice.below(5800) as i64).days() }
    }

    fn name(self) -> String {
        format!("Player {:03}", self.number + 1)
    }

    /// From the codes that ISO 3166 leaves unassigned.
    fn country(self) -> String {
        format!("XA{}", char::from(b'A' + (self.number * 7 % 12) as u8))
    }
}

fn players() -> String {
    let row = |player: Player| {
        let Player { number, hand, height, born } = player;
        let born = match (number >= ACTIVE, number % 2) {
            (false, _) => born.strftime("%Y%m%d").to_string(),
            (true, 0) => format!("{}0000", 1913 + number - ACTIVE),
            (true, _) => String::new(),
        };
        let (id, name, country) = (FIRST_ID + number, player.name(), player.country());
        format!("{id},Synthetic,{name},{hand},{born},{country},{height},\n")
    };
    format!("{PLAYER_COLUMNS}\n{}", (0..PLAYERS).map(Player::new).map(row).collect::<String>())
}

fn season(year: i16) -> String {
    let mut file = format!("{MATCH_COLUMNS}\n");
    for (number, level) in CALENDAR.into_iter().enumerate() {
        file += &tournament(year, number, level);
    }
    file
}

fn tournament(year: i16, number: usize, level: &str) -> String {
    let mut dice = Dice(year as u64 * 100 + number as u64);
    let (size, best_of, pool) = match level {
        "G" => (128, 5, ACTIVE),
        "M" => (64, 3, 100),
        "F" => (8, 3, 12),
        _ => (32, 3, ACTIVE),
    };
    let starts = date(year, 1, 8) + (number as i64 * 3).weeks();
    let heading = format!(
        "{year}-S{0:02},Synthetic Open {0:02},{1},{size},{level},{2}",
        number + 1,
        SURFACES[number / 4],
        starts.strftime("%Y%m%d"),
    );
    let mut entrants: Vec<_> = (0..pool).map(Player::new).collect();
    entrants.sort_by_cached_key(|player| player.number + dice.below(pool * 2));
    entrants.truncate(size);
    entrants.sort_by_key(|player| player.number);
    let seed = |place: usize| match place {
        _ if place < size / 4 => (place + 1).to_string(),
        _ if place == size - 1 => "WC".to_owned(),
        _ if place == size - 2 => "Q".to_owned(),
        _ => String::new(),
    };
    let side = |(player, seed): &(Player, String)| {
        let Player { number, hand, height, born } = *player;
        let age = starts.duration_since(born).as_hours() as f64 / (365.25 * 24.0);
        let (id, name, country) = (FIRST_ID + number, player.name(), player.country());
        format!("{id},{seed},,Synthetic {name},{hand},{height},{country},{age:.1}")
    };
    let ranking =
        |player: Player| format!("{},{}", player.number + 1, 60_000 / (player.number + 6));

    let mut left: Vec<_> = entrants.into_iter().zip((0..).map(seed)).collect();
    let mut rows = Vec::new();
    while left.len() > 1 {
        let round = match left.len() {
            2 => "F".to_owned(),
            4 => "SF".to_owned(),
            8 => "QF".to_owned(),
            players => format!("R{players}"),
        };
        let challengers = left.split_off(left.len() / 2);
        for (winner, mut loser) in left.iter_mut().zip(challengers.into_iter().rev()) {
            let [own, other] = [winner.0.number, loser.0.number].map(|rank| rank + 8);
            if dice.below(own + other) < own {
                std::mem::swap(winner, &mut loser);
            }
            rows.push(format!(
                "{heading},{},{},{},{},{},{}\n",
                rows.len() + 1,
                side(winner),
                side(&loser),
                play(&mut dice, best_of, &round),
                ranking(winner.0),
                ranking(loser.0),
            ));
        }
    }
    rows.concat()
}

/// The columns from `score` to `l_bpFaced`.
fn play(dice: &mut Dice, best_of: u64, round: &str) -> String {
    let dropped = dice.below(best_of / 2 + 1);
    let losers_games: Vec<_> = (0..best_of / 2 + 1 + dropped).map(|_| dice.below(5)).collect();
    let set = |(games, number): (&u64, u64)| match number < dropped {
        true => format!("{games}-6"),
        false => format!("6-{games}"),
    };
    let score = losers_games.iter().zip(0..).map(set).collect::<Vec<_>>().join(" ");
    let served = losers_games.iter().map(|games| games + 6).sum::<u64>() / 2;
    let minutes = served * 8 + dice.below(20);
    let [winner, loser] = [75, 62].map(|percent| {
        let points = served * 6 + dice.below(10);
        let (first, faced) = (points * 6 / 10, dice.below(8));
        let won = [first * percent / 100, (points - first) * (percent - 20) / 100];
        let [aces, faults, saved] = [served, 5, faced + 1].map(|limit| dice.below(limit));
        format!("{aces},{faults},{points},{first},{},{},{served},{saved},{faced}", won[0], won[1])
    });
    format!("{score},{best_of},{round},{minutes},{winner},{loser}")
}
