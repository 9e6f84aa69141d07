//! The embedded themes, read into styles that this terminal can show.

use std::collections::HashMap;

use include_dir::{Dir, include_dir};
use ratatui::style::{Color, Modifier, Style};
use serde::Deserialize;

use super::editor::highlight::Token;
use crate::diagnostic::{Diagnostic, Result};

static FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/themes");

/// What a piece of text means, for state that says how it should look without knowing the theme.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Text,
    Strong,
    Muted,
    Faint,
    Accent,
    Success,
    Warning,
    Error,
}

pub struct Theme {
    pub name: &'static str,
    pub base: Style,
    pub text: Style,
    pub strong: Style,
    pub muted: Style,
    pub faint: Style,
    pub border: Style,
    pub accent: Style,
    pub success: Style,
    pub warning: Style,
    pub error: Style,
    pub current_line: Style,
    pub selected: Style,
    pub popup: Style,
    pub cursor: Style,
    pub marked: Style,
    syntax: Vec<Style>,
}

#[derive(Deserialize)]
struct ThemeFile {
    palette: HashMap<String, String>,
    ui: HashMap<String, String>,
    syntax: HashMap<String, String>,
}

impl Theme {
    fn parse(name: &'static str, source: &str, truecolor: bool) -> Result<Self, String> {
        let file: ThemeFile = toml::from_str(source).map_err(|error| error.to_string())?;
        let style = |table: &HashMap<String, String>, role: &str| {
            let words = table.get(role).ok_or_else(|| format!("`{role}` is missing"))?;
            parse_style(words, &file.palette, truecolor)
        };
        let ui = |role| style(&file.ui, role);
        let syntax = Token::ALL.iter().map(|(_, role)| style(&file.syntax, role));
        Ok(Self {
            name,
            base: ui("base")?,
            text: ui("text")?,
            strong: ui("strong")?,
            muted: ui("muted")?,
            faint: ui("faint")?,
            border: ui("border")?,
            accent: ui("accent")?,
            success: ui("success")?,
            warning: ui("warning")?,
            error: ui("error")?,
            current_line: ui("current_line")?,
            selected: ui("selected")?,
            popup: ui("popup")?,
            cursor: ui("cursor")?,
            marked: ui("marked")?,
            syntax: syntax.collect::<Result<_, _>>()?,
        })
    }

    pub fn tone(&self, tone: Tone) -> Style {
        match tone {
            Tone::Text => self.text,
            Tone::Strong => self.strong,
            Tone::Muted => self.muted,
            Tone::Faint => self.faint,
            Tone::Accent => self.accent,
            Tone::Success => self.success,
            Tone::Warning => self.warning,
            Tone::Error => self.error,
        }
    }

    pub fn token(&self, token: Token) -> Style {
        self.syntax[token as usize]
    }
}

/// Every theme, with one of them in use.
pub struct Themes {
    all: Vec<Theme>,
    current: usize,
}

impl Themes {
    /// Starts with the theme `wanted`, or else the one that the environment suggests.
    pub fn load(wanted: Option<&str>, env: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let truecolor = matches!(env("COLORTERM").as_deref(), Some("truecolor" | "24bit"));
        let all = (FILES.files())
            .filter_map(|file| Some((file.path().file_stem()?.to_str()?, file.contents_utf8()?)))
            .map(|(name, source)| {
                Theme::parse(name, source, truecolor).map_err(|why| {
                    Diagnostic::error(format!("the theme `{name}` is invalid: {why}"))
                })
            })
            .collect::<Result<Vec<_>>>()?;
        let wanted = wanted.unwrap_or_else(|| suggested(env));
        let names: Vec<_> = all.iter().map(|theme| theme.name).collect();
        let current = names.iter().position(|name| *name == wanted).ok_or_else(|| {
            Diagnostic::error(format!("there is no theme named `{wanted}`"))
                .note(format!("the themes are {}", names.join(", ")))
                .suggest(wanted, names.iter().copied())
        })?;
        Ok(Self { all, current })
    }

    pub fn current(&self) -> &Theme {
        &self.all[self.current]
    }

    pub fn switch(&mut self) {
        self.current = (self.current + 1) % self.all.len();
    }
}

fn suggested(env: impl Fn(&str) -> Option<String>) -> &'static str {
    if env("NO_COLOR").is_some_and(|value| !value.is_empty()) {
        return "mono";
    }
    // COLORFGBG ends with the background's number among the 16 standard colours.
    match env("COLORFGBG").and_then(|pair| pair.rsplit(';').next()?.parse::<u8>().ok()) {
        Some(7 | 9..=15) => "light",
        _ => "dark",
    }
}

fn parse_style(
    words: &str,
    palette: &HashMap<String, String>,
    truecolor: bool,
) -> Result<Style, String> {
    let colour = |word: &str| match palette.get(word).map_or(word, String::as_str).parse() {
        Ok(Color::Rgb(red, green, blue)) if !truecolor => Ok(nearest_of_256([red, green, blue])),
        Ok(colour) => Ok(colour),
        Err(_) => Err(format!("`{word}` is not a colour")),
    };
    let mut style = Style::new();
    let mut words = words.split_whitespace();
    while let Some(word) = words.next() {
        style = match Modifier::from_name(&word.to_uppercase()) {
            Some(modifier) => style.add_modifier(modifier),
            None if word == "on" => style.bg(colour(words.next().unwrap_or_default())?),
            None => style.fg(colour(word)?),
        };
    }
    Ok(style)
}

/// The nearest of xterm's colour cube and greys. The first 16 colours vary between terminals.
fn nearest_of_256(wanted: [u8; 3]) -> Color {
    const LEVELS: [u8; 6] = [0, 95, 135, 175, 215, 255];
    let distance = |index: &u8| -> u32 {
        let channels = match index - 16 {
            cube @ 0..216 => [cube / 36, cube / 6 % 6, cube % 6].map(|at| LEVELS[usize::from(at)]),
            grey => [8 + 10 * (grey - 216); 3],
        };
        channels.iter().zip(wanted).map(|(a, b)| u32::from(a.abs_diff(b)).pow(2)).sum()
    };
    Color::Indexed((16..=255).min_by_key(distance).unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load(wanted: Option<&str>, variable: (&str, &str)) -> Result<Themes> {
        Themes::load(wanted, |name| (name == variable.0).then(|| variable.1.to_owned()))
    }

    #[test]
    fn the_environment_chooses_unless_the_user_has() {
        let name = |wanted, variable| load(wanted, variable).unwrap().current().name;
        assert_eq!(name(None, ("COLORFGBG", "15;0")), "dark");
        assert_eq!(name(None, ("COLORFGBG", "0;default;15")), "light");
        assert_eq!(name(None, ("NO_COLOR", "1")), "mono");
        assert_eq!(name(Some("light"), ("NO_COLOR", "1")), "light");
    }

    #[test]
    fn colours_fall_back_to_256() {
        let accent = |value| load(None, ("COLORTERM", value)).unwrap().current().accent.fg;
        assert_eq!(accent("truecolor"), Some(Color::Rgb(0x7a, 0xa7, 0xff)));
        assert_eq!(accent(""), Some(Color::Indexed(111)));
    }

    #[test]
    fn a_misspelt_theme_gets_a_suggestion() {
        let error = load(Some("ligth"), ("", "")).err().unwrap();
        assert_eq!(error.to_string(), "there is no theme named `ligth` (did you mean `light`?)");
    }
}
