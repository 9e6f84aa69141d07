//! The built-in themes and the user's, read into styles that this terminal can show.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::Path;

use include_dir::{Dir, include_dir};
use ratatui::style::{Color, Modifier, Style};
use serde::Deserialize;

use crate::diagnostic::{Diagnostic, Result};
use crate::ui::panes::editor::highlight::Token;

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
    pub name: String,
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

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ThemeFile {
    /// A built-in theme, which gives whatever this one leaves out.
    inherits: Option<String>,
    palette: HashMap<String, String>,
    ui: HashMap<String, String>,
    syntax: HashMap<String, String>,
}

impl ThemeFile {
    fn parse(source: &str) -> Result<Self, String> {
        let file: Self = toml::from_str(source).map_err(|error| error.message().to_owned())?;
        let Some(name) = &file.inherits else { return Ok(file) };
        let base = FILES.get_file(format!("{name}.toml")).and_then(|base| base.contents_utf8());
        let mut base =
            Self::parse(base.ok_or_else(|| format!("`{name}` is not a built-in theme"))?)?;
        base.palette.extend(file.palette);
        base.ui.extend(file.ui);
        base.syntax.extend(file.syntax);
        Ok(base)
    }
}

impl Theme {
    fn parse(name: &str, source: &str, truecolor: bool) -> Result<Self, String> {
        let file = ThemeFile::parse(source)?;
        let style = |table: &HashMap<String, String>, role: &str| {
            let words = table.get(role).ok_or_else(|| format!("`{role}` is missing"))?;
            parse_style(words, &file.palette, truecolor)
        };
        let ui = |role| style(&file.ui, role);
        let syntax = Token::ALL.iter().map(|(_, role)| style(&file.syntax, role));
        Ok(Self {
            name: name.to_owned(),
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
    pub all: Vec<Theme>,
    pub current: usize,
    pub chosen_by: Chooser,
    /// What is wrong with the user's own themes, which are then left out.
    pub problems: Vec<Diagnostic>,
}

/// Who chose the theme. Each may overrule those above it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Chooser {
    Nobody,
    Terminal,
    Settings,
    /// The user, in this project, at some earlier time.
    Memory,
    Environment,
    User,
}

impl Themes {
    /// Starts with the theme `wanted`, or else the one that the environment suggests.
    pub fn load(
        wanted: Option<&str>,
        folder: Option<&Path>,
        env: impl Fn(&str) -> Option<String>,
    ) -> Result<Self> {
        let truecolor = matches!(env("COLORTERM").as_deref(), Some("truecolor" | "24bit"));
        let built_in =
            FILES.files().map(|it| (it.path().into(), it.contents_utf8().map(Into::into)));
        let own = folder.into_iter().flat_map(|it| fs::read_dir(it.join("themes"))).flatten();
        let own = (own.flatten().map(|entry| entry.path()))
            .filter(|path| path.extension().is_some_and(|ending| ending == "toml"))
            .map(|path| (path.clone(), fs::read_to_string(path).ok()));
        let (mut all, mut problems) = (BTreeMap::new(), Vec::new());
        for (path, source) in built_in.chain(own) {
            let name = Path::file_stem(&path).unwrap_or_default().to_string_lossy();
            let source: Result<String, _> = source.ok_or_else(|| "it cannot be read".to_owned());
            match source.and_then(|source| Theme::parse(&name, &source, truecolor)) {
                Ok(theme) => _ = all.insert(theme.name.clone(), theme),
                Err(why) => problems
                    .push(Diagnostic::error(format!("the theme `{name}` is invalid: {why}"))),
            }
        }
        let all = all.into_values().collect();
        let mut themes = Self { all, current: 0, chosen_by: Chooser::Nobody, problems };
        let (name, chooser) =
            wanted.map_or_else(|| suggested(env), |it| (it, Chooser::Environment));
        themes.choose(name, chooser).map(|()| themes)
    }

    pub fn current(&self) -> &Theme {
        &self.all[self.current]
    }

    pub fn choose(&mut self, name: &str, chooser: Chooser) -> Result<()> {
        let names: Vec<_> = self.all.iter().map(|theme| &*theme.name).collect();
        let at = names.iter().position(|known| *known == name).ok_or_else(|| {
            let error = Diagnostic::error(format!("there is no theme named `{name}`"))
                .note(format!("the themes are {}", names.join(", ")))
                .suggest(name, names.iter().copied());
            self.problems.iter().map(ToString::to_string).fold(error, Diagnostic::note)
        })?;
        if chooser >= self.chosen_by {
            (self.current, self.chosen_by) = (at, chooser);
        }
        Ok(())
    }

    /// Unless anyone else has chosen.
    pub fn suit_background(&mut self, is_light: bool) {
        // Both are built in.
        let _ = self.choose(if is_light { "light" } else { "dark" }, Chooser::Terminal);
    }

    pub fn switch(&mut self) {
        (self.current, self.chosen_by) = ((self.current + 1) % self.all.len(), Chooser::User);
    }
}

fn suggested(env: impl Fn(&str) -> Option<String>) -> (&'static str, Chooser) {
    if env("NO_COLOR").is_some_and(|value| !value.is_empty()) {
        return ("mono", Chooser::Environment);
    }
    // COLORFGBG ends with the background's number among the 16 standard colours.
    match env("COLORFGBG").and_then(|pair| pair.rsplit(';').next()?.parse::<u8>().ok()) {
        Some(7 | 9..=15) => ("light", Chooser::Terminal),
        Some(_) => ("dark", Chooser::Terminal),
        None => ("dark", Chooser::Nobody),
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
        Themes::load(wanted, None, |name| (name == variable.0).then(|| variable.1.to_owned()))
    }

    #[test]
    fn the_environment_chooses_unless_the_user_has() {
        let name = |wanted, variable| load(wanted, variable).unwrap().current().name.clone();
        assert_eq!(name(None, ("COLORFGBG", "15;0")), "dark");
        assert_eq!(name(None, ("COLORFGBG", "0;default;15")), "light");
        assert_eq!(name(None, ("NO_COLOR", "1")), "mono");
        assert_eq!(name(Some("light"), ("NO_COLOR", "1")), "light");
    }

    #[test]
    fn every_built_in_theme_can_be_read_on_its_background() {
        let luminance = |colour: Option<Color>| {
            let Some(Color::Rgb(red, green, blue)) = colour else { return None };
            let linear = |channel: u8| (f64::from(channel) / 255.0).powf(2.2);
            Some(0.05 + 0.2126 * linear(red) + 0.7152 * linear(green) + 0.0722 * linear(blue))
        };
        let themes = load(None, ("COLORTERM", "truecolor")).unwrap();
        assert_eq!((themes.all.len(), themes.problems), (FILES.files().count(), vec![]));
        for it in themes.all {
            let words = [it.text, it.muted, it.accent, it.success, it.warning, it.error];
            for style in words.iter().chain(&it.syntax) {
                let Some((ink, paper)) = luminance(style.fg).zip(luminance(it.base.bg)) else {
                    continue;
                };
                assert!(ink.max(paper) / ink.min(paper) >= 4.5, "{style:?} in {}", it.name);
            }
        }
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
