//! The README's picture: the real workbench on a pseudo-terminal, drawn as SVG.
//!
//! `UPDATE_DOCS=1 cargo test --release --test it screenshot` takes it again.

use std::fmt::Write;
use std::fs;

use vt100::{Cell, Color, Screen};

use super::repository;
use crate::support::Project;

const SIZE: (u16, u16) = (124, 32);
const CELL: (u16, u16) = (9, 20);
const MARGIN: u16 = 12;
const FONTS: &str = "ui-monospace,Menlo,Consolas,'DejaVu Sans Mono',monospace";

/// Fonts leave gaps between the rows of a border, so these are drawn, from the cell's middle.
const STROKES: [(char, &str); 15] = [
    ('─', "m-4.5 0h9"),
    ('│', "m0-10v20"),
    ('╭', "m0 10v-5.5q0-4.5 4.5-4.5"),
    ('╮', "m0 10v-5.5q0-4.5-4.5-4.5"),
    ('╰', "m0-10v5.5q0 4.5 4.5 4.5"),
    ('╯', "m0-10v5.5q0 4.5-4.5 4.5"),
    ('┌', "m0 10v-10h4.5"),
    ('┐', "m0 10v-10h-4.5"),
    ('└', "m0-10v10h4.5"),
    ('┘', "m0-10v10h-4.5"),
    ('├', "m0-10v20m0-10h4.5"),
    ('┤', "m0-10v20m0-10h-4.5"),
    ('┬', "m-4.5 0h9m-4.5 0v10"),
    ('┴', "m-4.5 0h9m-4.5 0v-10"),
    ('┼', "m-4.5 0h9m-4.5-10v20"),
];

/// The colours of a cell's text and background, and whether it is bold.
fn looks(cell: &Cell) -> (String, String, bool) {
    let [ink, paper] = [cell.fgcolor(), cell.bgcolor()].map(|colour| match colour {
        Color::Rgb(red, green, blue) => format!("#{red:02x}{green:02x}{blue:02x}"),
        other => panic!("the theme leaves a colour to the terminal: {other:?}"),
    });
    if cell.inverse() { (paper, ink, cell.bold()) } else { (ink, paper, cell.bold()) }
}

fn svg(screen: &Screen) -> String {
    let page = looks(screen.cell(0, 0).unwrap()).1;
    let (mut backgrounds, mut marks) = (String::new(), String::new());
    for row in 0..SIZE.1 {
        let cells: Vec<_> =
            (0..SIZE.0).map(|at| (MARGIN + at * CELL.0, screen.cell(row, at).unwrap())).collect();
        let top = MARGIN + row * CELL.1;
        for run in cells.chunk_by(|left, right| looks(left.1) == looks(right.1)) {
            let (ink, paper, is_bold) = looks(run[0].1);
            if paper != page {
                let (x, width, height) = (run[0].0, run.len() as u16 * CELL.0, CELL.1);
                let size = format!(r#"width="{width}" height="{height}""#);
                writeln!(backgrounds, r#"<rect x="{x}" y="{top}" {size} fill="{paper}"/>"#)
                    .unwrap();
            }
            let (mut path, mut places, mut text) = (String::new(), Vec::new(), String::new());
            for (x, cell) in run.iter().filter(|(_, cell)| !cell.contents().trim().is_empty()) {
                match STROKES.iter().find(|(glyph, _)| cell.contents().starts_with(*glyph)) {
                    Some((_, stroke)) => {
                        write!(path, "M{}.5 {}{stroke}", x + CELL.0 / 2, top + CELL.1 / 2).unwrap()
                    }
                    None => {
                        places.push(x.to_string());
                        text += &cell.contents().replace('&', "&amp;").replace('<', "&lt;");
                    }
                }
            }
            if !path.is_empty() {
                writeln!(marks, r#"<path d="{path}" stroke="{ink}" fill="none"/>"#).unwrap();
            }
            if !text.is_empty() {
                let weight = if is_bold { r#" font-weight="bold""# } else { "" };
                let place = format!(r#"x="{}" y="{}""#, places.join(" "), top + 15);
                writeln!(marks, r#"<text {place} fill="{ink}"{weight}>{text}</text>"#).unwrap();
            }
        }
    }
    let (width, height) = (SIZE.0 * CELL.0 + 2 * MARGIN, SIZE.1 * CELL.1 + 2 * MARGIN);
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 {width} {height}\" \
         font-family=\"{FONTS}\" font-size=\"15\" style=\"font-variant-ligatures:none\">\n\
         <rect width=\"{width}\" height=\"{height}\" rx=\"10\" fill=\"{page}\"/>\n\
         {backgrounds}{marks}</svg>\n"
    )
}

#[test]
fn the_screenshot_shows_what_a_save_shows() {
    let folder = Project::empty().with_env("COLORTERM", "truecolor");
    let mut terminal = folder.open(&["demo", "--theme", "fjord"], SIZE.0, SIZE.1);
    terminal.wait_for("6 built");
    let (model, condition) =
        ("github-demo/models/staging/stg_issues.sql", "pull_request__url is null");
    folder.edit(model, condition, &format!("{condition}\n  and comments > 0"));
    terminal.wait_for("3 built");
    terminal.press(">>/mart_repo_summary\r~");
    terminal.wait_for("3 changed, by repo");
    terminal.wait_for("● live");

    let (taken, file) = (svg(terminal.screen()), repository().join("docs/workbench.svg"));
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(&file, &taken).unwrap();
    }
    // Times and ages differ from run to run, but the rows do not.
    let changes = |svg: &str| -> Vec<String> {
        let texts = svg.lines().filter_map(|line| line.strip_suffix("</text>")?.rsplit('>').next());
        texts.filter(|text| text.contains('→')).map(str::to_owned).collect()
    };
    assert!(changes(&taken).len() >= 3, "{}", terminal.text());
    assert_eq!(changes(&fs::read_to_string(file).unwrap()), changes(&taken));
}
